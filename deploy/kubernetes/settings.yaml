# Put in your own addresses. docs/settings.md has every setting, and docs/deployment.md the secrets.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ragmeter
data:
  RAGMETER_HOST: 0.0.0.0
  RAGMETER_KAFKA__ADDRESS: kafka:9092
  RAGMETER_KAFKA__PARTITIONS: "12"
  RAGMETER_EVALUATOR__ADDRESS: ragmeter-evaluator:7420
  RAGMETER_URL: http://ragmeter-logger:7410
  # As people reach the console. This one is that of `kubectl port-forward`.
  RAGMETER_ACCESS__CONSOLE_URL: http://127.0.0.1:7400
---
# For the evaluator alone: the other services search through it. Empty it to go without replay.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ragmeter-corpus
data:
  RAGMETER_CORPUS__URL: http://qdrant:6333
