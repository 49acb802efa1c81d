"""A small imitation of the hub, on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from huggingface_hub import constants


class Hub(BaseHTTPRequestHandler):
    """A file holds its repository and name, unless `files` gives its bytes, or None for a missing one."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        repository, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = unquote(rest).partition("/")
        body = self.server.files.get(name, f"{repository}:{name}".encode())
        if not rest or body is None:
            self.send_error(404)
            return b""
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", self.server.main if revision == "main" else revision)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.status, server.main, server.files = [], 200, "a" * 40, {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("HF_ENDPOINT", address)  # For an engine in another process.
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def voice_index(*voices):
    """The publisher's list, for voices given as (name, language, country)."""
    entries = {
        name: {
            "language": {"name_english": language, "country_english": country},
            "quality": name.split("-")[-1],
            "num_speakers": 1,
            "files": {"weights": {"size_bytes": 63_000_000}, "settings": {"size_bytes": 600_000}},
        }
        for name, language, country in voices
    }
    return json.dumps(entries).encode()
