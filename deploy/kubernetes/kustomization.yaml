apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ragmeter

images:
  - name: ragmeter
    # Where you pushed the image.
    newName: ragmeter
    newTag: 0.1.0

resources:
  - settings.yaml
  - logger.yaml
  - assembler.yaml
  - evaluator.yaml
  - worker.yaml
  - monitor.yaml
  - sampler.yaml
  - console.yaml
  # With the Prometheus operator:
  # - pod-monitor.yaml
