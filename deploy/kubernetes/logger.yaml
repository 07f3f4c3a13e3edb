apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-logger
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-logger }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-logger
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: logger
          image: ragmeter:0.1.0
          args: [serve, logger]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
            - secretRef: { name: ragmeter-logger }
          ports:
            - { name: http, containerPort: 7410 }
            - { name: grpc, containerPort: 7411 }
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
          lifecycle:
            # Requests still come until every node has dropped the pod's address.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { cpu: 1, memory: 1Gi }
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
  name: ragmeter-logger
spec:
  selector: { app.kubernetes.io/name: ragmeter-logger }
  ports:
    - { name: http, port: 7410, targetPort: http }
    - { name: grpc, port: 7411, targetPort: grpc }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ragmeter-logger
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: ragmeter-logger }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ragmeter-logger
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-logger }
