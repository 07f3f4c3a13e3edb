apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-evaluator
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-evaluator }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-evaluator
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: evaluator
          image: ragmeter:0.1.0
          args: [serve, evaluator]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
            - configMapRef: { name: ragmeter-corpus }
          env:
            # By default the models would start a thread for each of the node's cores.
            - name: RAGMETER_MODELS__THREADS
              valueFrom:
                resourceFieldRef: { resource: limits.cpu }
          ports:
            - { name: grpc, containerPort: 7420 }
          startupProbe:
            grpc: { port: 7420 }
            periodSeconds: 5
            failureThreshold: 240
          readinessProbe:
            grpc: { port: 7420 }
            timeoutSeconds: 5
          livenessProbe:
            grpc: { port: 7420 }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 2, memory: 3Gi }
            limits: { cpu: 2, memory: 4Gi }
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
  name: ragmeter-evaluator
spec:
  # Headless, so that a worker finds every pod and spreads its calls over them.
  clusterIP: None
  selector: { app.kubernetes.io/name: ragmeter-evaluator }
  ports:
    - { name: grpc, port: 7420, targetPort: grpc }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ragmeter-evaluator
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: ragmeter-evaluator }
  minReplicas: 1
  # A worker keeps two evaluators busy, so raise the workers' replicas with this.
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
