"""Downloading single files."""

import io
from email.message import Message
from urllib.response import addinfourl

import pytest

from editrank.errors import RefusalError
from editrank.hub import download_file, read_url


def test_a_file_is_saved_whole(tmp_path):
    (tmp_path / "theirs").write_bytes(b"0123456789")
    download_file((tmp_path / "theirs").as_uri(), tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == b"0123456789"


def test_a_file_over_the_limit_is_not_cut_short(tmp_path):
    (tmp_path / "theirs").write_bytes(bytes(1_000_001))
    with pytest.raises(OSError, match="larger than the limit of 1 MB"):
        read_url((tmp_path / "theirs").as_uri(), 1_000_000)


def test_a_download_that_broke_off_is_not_kept(tmp_path, monkeypatch):
    headers = Message()
    headers["Content-Length"] = "10"
    monkeypatch.setattr("urllib.request.urlopen", lambda url, timeout: addinfourl(io.BytesIO(b"0123"), headers, url))

    with pytest.raises(RefusalError, match="broke off"):
        download_file((tmp_path / "theirs").as_uri(), tmp_path / "ours")
    assert not (tmp_path / "ours").exists()
