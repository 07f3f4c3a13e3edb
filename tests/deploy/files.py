"""What the deployment files give each service's container."""

import json
import os
import re
import secrets
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support import require_program

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.+)", DOCKERFILE, re.M)[1])
KUBERNETES = ROOT / "deploy/kubernetes"


@dataclass
class Container:
    arguments: list[str]
    environment: dict[str, str]
    health_command: list[str] = field(default_factory=list)


def copy_compose_project(folder):
    """A copy with secrets of its own, so that a developer's .env is neither read nor written."""
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    subprocess.run(["deploy/compose/make-secrets.sh"], cwd=folder, check=True)
    return folder


def compose_config(folder):
    return subprocess.run(
        [require_program("docker-compose"), "--profile=cli", "config", "--format=json"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        capture_output=True,
        text=True,
    )


def compose_containers(config):
    return {
        name: Container(
            service.get("command") or [],
            service["environment"],
            service.get("healthcheck", {}).get("test", [])[1:],
        )
        for name, service in config["services"].items()
        if service["image"].startswith("ragmeter:")
    }


def manifests(kind):
    """The objects of a kind that the kustomization lists, by name."""
    listed = yaml.safe_load((KUBERNETES / "kustomization.yaml").read_text())["resources"]
    return {
        each["metadata"]["name"]: each
        for file in listed
        for each in yaml.safe_load_all((KUBERNETES / file).read_text())
        if each["kind"] == kind
    }


def pod_containers():
    pods = (each["spec"]["template"]["spec"] for each in manifests("Deployment").values())
    return {container["name"]: container for pod in pods for container in pod["containers"]}


def documented_secrets():
    """The Secrets that the guide's commands create."""
    guide = (ROOT / "docs/deployment.md").read_text().replace("\\\n", " ")
    return {
        name: {
            key: value.replace("$(openssl rand -hex 24)", secrets.token_hex(24))
            for key, value in re.findall(r'--from-literal=(\w+)="([^"]+)"', options)
        }
        for name, options in re.findall(r"create secret generic (\S+)(.+)", guide)
    }


def kubernetes_containers():
    sources = {
        "configMapRef": {name: each["data"] for name, each in manifests("ConfigMap").items()},
        "secretRef": documented_secrets(),
    }
    containers = {}
    for name, container in pod_containers().items():
        environment = {}
        for source in container["envFrom"]:
            ((kind, reference),) = source.items()
            environment |= sources[kind][reference["name"]]
        for variable in container.get("env", []):
            bound, resource = variable["valueFrom"]["resourceFieldRef"]["resource"].split(".")
            environment[variable["name"]] = str(container["resources"][bound][resource])
        containers[name] = Container(container["args"], environment)
    return containers
