# One instance: two would export every count twice.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-monitor
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-monitor }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-monitor
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: monitor
          image: ragmeter:0.1.0
          args: [serve, monitor]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
          ports:
            - { name: http, containerPort: 7430 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 240
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { cpu: 1, memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /home/ragmeter }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
