import re
import subprocess
from pathlib import Path

import yaml

from ragmeter.local.services import SERVICES
from ragmeter.settings.services import Ports
from tests.deploy.files import DOCKERFILE, ROOT, compose_config, copy_compose_project
from tests.support import require_program

OTHERS = {"kafka", "postgres", "qdrant", "prometheus", "alertmanager", "grafana"}


def test_the_image_is_pinned_runs_as_no_root_and_gets_only_what_it_copies():
    assert re.search(r"^FROM python:\d+\.\d+\.\d+-", DOCKERFILE, re.M)
    # Kubernetes can check `runAsNonRoot` against a number only.
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE, re.M)[-1]) > 0
    copied = {name for line in re.findall("^COPY (.+) ", DOCKERFILE, re.M) for name in line.split()}
    assert all((ROOT / name).exists() for name in copied)
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in ignored
    assert {line[1:] for line in ignored if line.startswith("!")} == copied


def test_every_container_is_pinned_checked_and_published_on_loopback_alone(compose):
    services = compose["services"]
    assert set(services) == {*SERVICES, *OTHERS, "cli"}
    for name in (*SERVICES, *OTHERS):
        service = services[name]
        assert re.search(r":v?\d+\.\d+", service["image"]), name
        assert service["healthcheck"]["test"], name
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}, name
        assert "volume" in {volume["type"] for volume in service["volumes"]}, name
        assert all(
            Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind"
        )


def test_the_published_ports_are_the_services_own(compose):
    for name in ("logger", "console"):
        published = {port["target"] for port in compose["services"][name]["ports"]}
        assert published == {getattr(Ports(), port) for port in SERVICES[name].ports}


def test_no_secret_has_a_default(tmp_path):
    file = copy_compose_project(tmp_path) / ".env"
    lines = file.read_text().splitlines()
    assert len({line.partition("=")[2] for line in lines}) == len(lines) == 8
    for left_out in lines:
        file.write_text("\n".join(line for line in lines if line != left_out))
        refusal = compose_config(tmp_path)
        assert refusal.returncode
        assert f"{left_out.partition('=')[0]} is missing" in refusal.stderr


def test_the_secrets_are_private_and_never_overwritten(tmp_path):
    file = copy_compose_project(tmp_path) / ".env"
    before = file.read_text()
    assert subprocess.run(["deploy/compose/make-secrets.sh"], cwd=tmp_path).returncode
    assert (file.read_text(), file.stat().st_mode & 0o777) == (before, 0o600)


def test_prometheus_scrapes_every_http_service_with_the_token(compose):
    path = ROOT / "deploy/compose/prometheus.yml"
    promtool = require_program("promtool")
    subprocess.run([promtool, "check", "config", "--syntax-only", path], check=True)
    (job,) = yaml.safe_load(path.read_text())["scrape_configs"]
    targets = {target for group in job["static_configs"] for target in group["targets"]}
    targets |= {
        f"{name}:{each['port']}" for each in job["dns_sd_configs"] for name in each["names"]
    }
    assert targets == {f"{n}:{getattr(Ports(), n)}" for n in SERVICES if n != "evaluator"}
    (mounted,) = compose["services"]["prometheus"]["secrets"]
    assert job["authorization"]["credentials_file"] == f"/run/secrets/{mounted['source']}"
    assert compose["secrets"][mounted["source"]]["environment"] == "RAGMETER_ACCESS__METRICS_TOKEN"
