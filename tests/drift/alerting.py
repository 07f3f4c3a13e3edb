"""A real Alertmanager with the shipped configuration, delivering to loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import yaml

from ragmeter.local.supervisor import Program, Supervisor
from tests.support import free_port, require_program

DEPLOY = Path(__file__).parents[2] / "deploy"


def read_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


@contextmanager
def _inbox():
    received = {"/webhook": [], "/slack": []}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received[self.path].append(json.loads(body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def alertmanager(folder):
    """Yields its port, and the bodies that came to `/webhook` and `/slack`."""
    program, port = require_program("prometheus-alertmanager"), free_port()
    config = read_yaml("alertmanager/alertmanager.yml")
    config |= read_yaml("alertmanager/receivers.example.yml")
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}

    def is_ready():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/-/ready").is_success
        except httpx.TransportError:
            return False

    with _inbox() as (url, received), Supervisor(folder) as supervisor:
        (folder / "slack-url").write_text(f"{url}/slack")
        for receiver in config["receivers"]:
            for webhook in receiver.get("webhook_configs", []):
                webhook["url"] = f"{url}/webhook"
            for slack in receiver["slack_configs"]:
                slack["api_url_file"] = str(folder / "slack-url")
        (folder / "alertmanager.yml").write_text(json.dumps(config))
        command = [
            program,
            f"--config.file={folder}/alertmanager.yml",
            f"--storage.path={folder}/alertmanager",
            f"--web.listen-address=127.0.0.1:{port}",
            "--cluster.listen-address=",
        ]
        supervisor.start(Program("alertmanager", command, [], is_ready))
        supervisor.wait_until_healthy()
        yield port, received
