import http.server
import threading

import pytest

from minigrad.vision import datasets
from minigrad.vision.datasets import download


@pytest.fixture(autouse=True)
def no_real_mirrors(monkeypatch):
    """No test may reach the real servers, even by mistake."""
    for dataset in datasets.MNIST, datasets.FashionMNIST, datasets.CIFAR10:
        monkeypatch.setattr(dataset, "mirrors", [])
    monkeypatch.setattr(datasets.CIFAR10, "url", "unset")
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves `/<behaviour>/<name>` from the server's `files`."""

    def do_GET(self):
        server = self.server
        _, behaviour, name = self.path.split("/")
        server.requests.append(self.path)
        content = server.files.get(name)
        if behaviour == "flaky":
            behaviour = ["busy", "cut", "good"][min(server.requests.count(self.path) - 1, 2)]
        if behaviour in ("busy", "gone") or content is None:
            return self.send_error(503 if behaviour == "busy" else 404)
        if behaviour == "login":
            content = b"<html>Please sign in</html>"
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if behaviour in ("cut", "stall") else content)
        if behaviour == "stall":
            server.stalled.set()
            server.closing.wait(60)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        server.stalled, server.closing = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *arguments: None  # a client that hangs up is expected
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()
