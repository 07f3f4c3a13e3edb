# One instance: it holds the topics of all traffic in memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragmeter-sampler
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: ragmeter-sampler }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragmeter-sampler
        app.kubernetes.io/part-of: ragmeter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sampler
          image: ragmeter:0.1.0
          args: [serve, sampler]
          envFrom:
            - configMapRef: { name: ragmeter }
            - secretRef: { name: ragmeter }
          env:
            # By default the models would start a thread for each of the node's cores.
            - name: RAGMETER_MODELS__THREADS
              valueFrom:
                resourceFieldRef: { resource: limits.cpu }
          ports:
            - { name: http, containerPort: 7440 }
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
            requests: { cpu: 250m, memory: 1Gi }
            limits: { cpu: 1, memory: 3Gi }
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
