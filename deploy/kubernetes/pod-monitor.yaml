apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ragmeter
spec:
  selector:
    matchLabels: { app.kubernetes.io/part-of: ragmeter }
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: ragmeter, key: RAGMETER_ACCESS__METRICS_TOKEN }
