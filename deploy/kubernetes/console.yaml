apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-console
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-console }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-console
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: console
          image: ragmeter:0.1.0
          args: [serve, console]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
            - secretRef: { name: ragmeter-console }
          ports:
            - { name: http, containerPort: 7400 }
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
---
apiVersion: v1
kind: Service
metadata:
  name: ragmeter-console
spec:
  selector: { app.kubernetes.io/name: ragmeter-console }
  ports:
    - { name: http, port: 7400, targetPort: http }
