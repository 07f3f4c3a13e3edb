# A replica for every two evaluators, and no more than there are Kafka partitions.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-worker }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-worker
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: ragmeter:0.1.0
          args: [serve, worker]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
          ports:
            - { name: http, containerPort: 7421 }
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
            requests: { cpu: 100m, memory: 256Mi }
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
