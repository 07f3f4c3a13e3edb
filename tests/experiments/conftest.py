import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ScriptedServer(ThreadingHTTPServer):
    """Answers each POST with `respond(body)`: a reply, or (status, reply) or that with headers."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.bodies, self.headers = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        response = self.server.respond(body)
        status, reply, *headers = response if isinstance(response, tuple) else (200, response)
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if isinstance(reply, dict | list | str):
            reply = [json.dumps(reply).encode()]
        for piece in [reply] if isinstance(reply, bytes) else reply:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(server := ScriptedServer(respond))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
