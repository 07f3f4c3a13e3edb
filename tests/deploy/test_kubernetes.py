import pytest

from ragmeter.local.services import SERVICES
from ragmeter.settings.services import Ports
from tests.deploy.files import manifests, pod_containers

DEPLOYMENTS = manifests("Deployment")


@pytest.mark.parametrize("name", SERVICES)
def test_a_pod_is_probed_on_its_port_limited_and_unprivileged(name, compose):
    deployment, container = DEPLOYMENTS[f"ragmeter-{name}"]["spec"], pod_containers()[name]
    pod = deployment["template"]
    assert deployment["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert container["image"] == compose["services"][name]["image"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert list(ports.values()) == [getattr(Ports(), port) for port in SERVICES[name].ports]
    for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
        if name == "evaluator":
            assert container[kind]["grpc"] == {"port": ports["grpc"]}
        else:
            assert container[kind]["httpGet"] == {"path": "/healthz", "port": "http"}
    for bound in ("requests", "limits"):
        assert set(container["resources"][bound]) == {"cpu", "memory"}
    assert pod["spec"]["securityContext"]["runAsNonRoot"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}


def test_each_service_leads_to_its_pods_and_the_evaluators_is_headless():
    services = manifests("Service")
    for name, service in services.items():
        pod = DEPLOYMENTS[name]["spec"]["template"]
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert [(each["targetPort"], each["port"]) for each in service["spec"]["ports"]] == [
            (each["name"], each["containerPort"]) for each in pod["spec"]["containers"][0]["ports"]
        ]
    assert services["ragmeter-evaluator"]["spec"]["clusterIP"] == "None"


def test_only_what_can_scale_does():
    scalers = {
        each["spec"]["scaleTargetRef"]["name"]: each["spec"]
        for each in manifests("HorizontalPodAutoscaler").values()
    }
    assert set(scalers) == {"ragmeter-logger", "ragmeter-evaluator"}
    # Else each `kubectl apply` would undo the autoscaler's work.
    assert not any("replicas" in DEPLOYMENTS[name]["spec"] for name in scalers)
    for name in ("ragmeter-monitor", "ragmeter-sampler"):
        spec = DEPLOYMENTS[name]["spec"]
        assert (spec["replicas"], spec["strategy"]["type"]) == (1, "Recreate")
    workers = DEPLOYMENTS["ragmeter-worker"]["spec"]["replicas"]
    partitions = int(manifests("ConfigMap")["ragmeter"]["data"]["RAGMETER_KAFKA__PARTITIONS"])
    assert scalers["ragmeter-evaluator"]["maxReplicas"] / 2 <= workers <= partitions
