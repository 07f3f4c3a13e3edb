import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ScriptedLogger(ThreadingHTTPServer):
    """Fails on demand, which the real logger will not. tests/logger has the SDK on the real one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.accepted = []
        # A status for each coming request; None closes the connection without a reply,
        # and bytes are the whole reply.
        self.script = []
        self.open = threading.Event()
        self.open.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        items = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.open.wait()
        self.server.requests.append((self.path, items))
        status = self.server.script.pop(0) if self.server.script else 200
        if status == 200:
            self.server.accepted += items
        if isinstance(status, bytes):
            self.wfile.write(status)
        elif status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"ids": [], "refusals": []}' if status == 200 else b"<html>")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def logger():
    with ScriptedLogger() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()
