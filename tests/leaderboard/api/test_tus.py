import base64
import io

import pytest
from tusclient.client import TusClient
from tusclient.exceptions import TusCommunicationError

from leaderboard.accounts.tokens import create_token
from leaderboard.models import Upload
from leaderboard.uploads import receiving
from tests.support.archives import tarred
from tests.support.files import outputs, zipped
from tests.support.flows import drain, fresh, later, stored_files

DATA = zipped(outputs())
TUS = {"Tus-Resumable": "1.0.0"}
CREATE = TUS | {"Upload-Length": str(len(DATA)), "Upload-Metadata": f"benchmark {base64.b64encode(b'toy').decode()}"}


def patch(client, url, offset, data, kind="application/offset+octet-stream"):
    return client.generic("PATCH", url, data, kind, headers=TUS | {"Upload-Offset": str(offset)})


@pytest.mark.parametrize("data", [DATA, tarred(outputs())], ids=["zip", "tar.gz"])
def test_an_outside_client_stops_and_another_goes_on_if_it_is_the_owners(live_server, ada, bob, board, data):
    def uploader(user, **options):
        client = TusClient(f"{live_server.url}/api/v1/tus/", {"Authorization": f"Bearer {create_token(user, 'x')[1]}"})
        return client.uploader(file_stream=io.BytesIO(data), chunk_size=3000, **options)

    first = uploader(ada, metadata={"benchmark": "toy", "filename": "模型.zip"})
    first.upload(stop_at=9000)
    with pytest.raises(TusCommunicationError, match="404"):
        uploader(bob, url=first.url)
    second = uploader(ada, url=first.url)
    assert second.offset == 9000
    second.upload()
    drain()
    upload = Upload.objects.get()
    assert upload.filename == "模型.zip"
    assert upload.state == "checked"
    assert upload.report.ok is True


def test_the_protocols_refusals(api, ada, board, site):
    client = api(ada)
    assert "expiration" in api().options("/api/v1/tus/")["Tus-Extension"]
    for changed, status in (
        ({"Tus-Resumable": "0.2"}, 412),
        ({"Upload-Length": "9" * 12}, 413),
        ({"Upload-Metadata": "benchmark !"}, 400),
    ):
        assert client.post("/api/v1/tus/", headers=CREATE | changed).status_code == status
    before, url = stored_files(), client.post("/api/v1/tus/", headers=CREATE)["Location"]
    answers = [
        patch(client, url, 5, b"x"),
        patch(client, url, 0, b"x", "text/plain"),
        patch(client, url, 0, DATA + b"x"),
    ]
    assert [one.status_code for one in answers] == [409, 415, 400]
    assert patch(client, url, 0, DATA[:99])["Upload-Offset"] == client.head(url, headers=TUS)["Upload-Offset"] == "99"
    assert client.post(url, headers=TUS | {"X-HTTP-Method-Override": "DELETE"}).status_code == 204
    assert client.head(url, headers=TUS).status_code == 404
    assert stored_files() == before


class Breaking(io.BytesIO):
    def read(self, size):
        if not (data := super().read(size)):
            raise ConnectionResetError
        return data


def test_what_came_before_a_break_is_kept_and_a_stale_request_adds_nothing(ada, board, site, monkeypatch):
    monkeypatch.setattr(receiving, "PART_BYTES", 4000)
    upload = receiving.begin_upload(receiving.plan_upload(ada, board, "x.zip", len(DATA)))
    stale = fresh(upload)
    receiving.append(upload, 0, Breaking(DATA[:9999]))
    with pytest.raises(receiving.WrongOffsetError):
        receiving.append(stale, 0, io.BytesIO(bytes(50)))
    assert upload.received == 9999
    assert len(stored_files("uploads")) == 3
    receiving.append(upload, 9999, io.BytesIO(DATA[9999:]))
    drain()
    assert fresh(upload).report.ok


def test_an_abandoned_upload_expires(api, ada, board, site):
    client, before = api(ada), stored_files()
    url = client.post("/api/v1/tus/", headers=CREATE)["Location"]
    assert patch(client, url, 0, DATA[:99])["Upload-Expires"].endswith("GMT")
    later(47 * 3600)
    assert Upload.objects.exists()
    later(2 * 3600)
    assert not Upload.objects.exists()
    assert stored_files() == before


def test_an_upload_that_is_cancelled_while_it_is_checked_ends_quietly(ada, board, monkeypatch):
    upload, real = receiving.begin_upload(receiving.plan_upload(ada, board, "x.zip", len(DATA))), receiving.open_archive
    receiving.append(upload, 0, io.BytesIO(DATA))
    monkeypatch.setattr(receiving, "open_archive", lambda *given: upload.discard() and real(*given))
    drain()
    assert not Upload.objects.exists()
