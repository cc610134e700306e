"""Prints, as JSON, what the site in EDITRANK_DATA answers to each visit of a recorded list.

    python -m tests.compatibility.visit < VISITS.json

It runs in a process of its own, because a data folder is chosen when Django starts.
"""

import csv
import hashlib
import io
import json
import re
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout

import django
from django.test import Client

from tests.support.commands import run_command


def answer_to(visit):
    """A visit has an `address`, and perhaps a `token` or a `user` and `password`. Or it has a `command`."""
    if "command" in visit:
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
            run_command(*visit["command"])
        return json.loads(printed.getvalue())

    client = Client(HTTP_HOST="127.0.0.1:8000")
    if "user" in visit:
        assert client.login(username=visit["user"], password=visit["password"])
    headers = {"Authorization": f"Bearer {visit['token']}"} if "token" in visit else {}
    response = client.get(visit["address"], headers=headers)
    if response.status_code != 200:
        return {"status": response.status_code}
    return {"status": 200, "content": _content(response["Content-Type"], response.getvalue(), visit)}


def _content(kind, body, visit):
    """Data is kept whole. Of a page or a table for a paper, whose wording may change, only what it must show."""
    if kind.startswith("application/json"):
        return json.loads(body)
    if kind.startswith("text/csv"):
        return _rows(body)
    if kind.startswith("application/zip"):
        archive = zipfile.ZipFile(io.BytesIO(body))
        if visit.get("tables"):
            return {name: _vote_rows(archive.read(name)) for name in archive.namelist() if name.endswith(".csv")}
        pictures = [name for name in archive.namelist() if name.endswith(".jpg")]
        return {name: hashlib.sha256(archive.read(name)).hexdigest() for name in pictures}
    if kind.startswith("image/"):
        return hashlib.sha256(body).hexdigest()
    text = re.sub(r"<[^>]*>", " ", body.decode())
    return {words: words in text for words in visit.get("look for", ())}


def _rows(table):
    return list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))


def _vote_rows(table):
    """A voter's number is drawn anew for each download."""
    return [{key: value for key, value in row.items() if key != "voter"} for row in _rows(table)]


if __name__ == "__main__":
    django.setup()
    visits = json.load(sys.stdin)
    json.dump([answer_to(visit) for visit in visits], sys.stdout)
