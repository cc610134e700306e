"""A stand-in for the Hugging Face hub on loopback, with the routes that its client uses to download a data set."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.support.loopback import LoopbackServer


class Hub(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        #: By repository, each file's content by its path.
        self.datasets = {}
        #: Paths whose download is refused, and those that have been downloaded.
        self.refused, self.sent = set(), []

    def publish(self, repo, folder):
        paths = (path for path in folder.rglob("*") if path.is_file())
        self.datasets[repo] = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    def stand_in(self, monkeypatch, cache):
        """Points the client in this process here, as HF_ENDPOINT does at its import."""
        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", self.url)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", self.url)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = re.fullmatch(
            r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/(\w+)/\w+/?(.*))?", unquote(urlsplit(self.path).path)
        )
        if route is None or route[1] not in self.server.datasets:
            return self._send(404, b"", {"X-Error-Code": "RepoNotFound"})
        repo, action, path = route.groups()
        files = self.server.datasets[repo]
        commit = _oid(repr(files).encode())  # the client remembers a commit's list of files
        if action == "resolve":
            return self._send_file(path, files[path], commit)
        if action == "tree":
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": _oid(data)} for name, data in files.items()
            ]
            return self._send(200, json.dumps(listing).encode())
        about = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        return self._send(200, json.dumps(about).encode())

    do_HEAD = do_GET  # noqa: N815

    def _send_file(self, path, data, commit):
        if self.command == "GET":
            if path in self.server.refused:
                return self._send(400, b"")
            self.server.sent.append(path)
        return self._send(200, data, {"X-Repo-Commit": commit, "ETag": f'"{_oid(data)}"'})

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        """Quiet."""


def _oid(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
