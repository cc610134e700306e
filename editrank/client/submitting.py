"""Upload an archive to a site, confirm it, and wait for its entries to be judged.

A later run can resume each of these steps. The upload uses the tus protocol (https://tus.io).
"""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import sleep
from typing import Any

from editrank.client.archive import StreamedArchive
from editrank.client.site import Site
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Expected, Report
from editrank.progress import Progress

PIECE_BYTES = 2**23
POLL_SECONDS = 1.0
_TUS_HEADERS = {"Tus-Resumable": "1.0.0"}


@dataclass(frozen=True)
class Destination:
    """What an upload is for."""

    benchmark: str
    version: int
    expected: Expected
    #: The model's name on the board, if it is not that of its folder.
    name: str | None = None
    #: The id of an entry that the upload completes.
    adds_to: int | None = None


def check_account(site: Site) -> None:
    """Refuse a wrong token, or an account that may not upload yet, before any file is read."""
    if site.get("account/")["must_confirm_email"]:
        raise RefusalError(f"Confirm your email address first: {site.url}/account/")


def upload_outputs(site: Site, bundle: Bundle, report: Report, destination: Destination, progress: Progress) -> str:
    """Send the usable outputs that a check has found, and return the upload's id."""
    archive = StreamedArchive(bundle, report, destination.expected.kind)
    metadata = {"benchmark": destination.benchmark, "language": destination.expected.language}
    if destination.adds_to:
        metadata["adds_to"] = str(destination.adds_to)

    # The same files give the same key, so a second run continues the first one's upload.
    metadata["resume_key"] = digest([metadata, destination.version, archive.digest, destination.name])
    metadata["filename"] = f"{report.models[0].name[:100]}.zip"
    return upload_archive(site, archive, metadata, progress)


def upload_archive(site: Site, archive: StreamedArchive, metadata: Mapping[str, str], progress: Progress) -> str:
    """Send the archive, and return the upload's id. An earlier upload with the same `resume_key` is resumed."""
    upload_id = _resumable_upload(site, metadata["resume_key"]) or _create_upload(site, archive.size, metadata)
    _transfer(site, f"tus/{upload_id}/", archive, progress)
    return upload_id


def _resumable_upload(site: Site, resume_key: str) -> str | None:
    """Find an earlier upload of the same files, unless it was refused or has no entries left."""
    for upload in site.get("uploads/", resume_key=resume_key)["results"]:
        if upload["state"] == "refused":
            continue
        if upload["state"] == "accepted" and not upload["entries"]:
            continue
        return str(upload["id"])
    return None


def _create_upload(site: Site, size: int, metadata: Mapping[str, str]) -> str:
    pairs = [f"{key} {base64.b64encode(value.encode()).decode()}" for key, value in metadata.items()]
    headers = {**_TUS_HEADERS, "Upload-Length": str(size), "Upload-Metadata": ",".join(pairs)}
    response = site.request("POST", "tus/", headers=headers)
    return response.headers["Location"].split("/")[-2]  # The address ends with /tus/<id>/.


def _transfer(site: Site, path: str, archive: StreamedArchive, progress: Progress) -> None:
    """Send what the site lacks of the archive. Offsets count bytes from the archive's start."""
    offset = _received_bytes(site, path)
    while offset < archive.size:
        for piece in archive.pieces(offset, PIECE_BYTES):
            piece_start = offset
            piece_end = offset + len(piece)
            while piece_start <= offset < piece_end:
                progress("Uploading (MB)", offset // 10**6, archive.size // 10**6)
                offset = _send(site, path, offset, piece[offset - piece_start :])

            if offset != piece_end:  # The site is somewhere else, so the pieces must start again from there.
                break
        offset = _received_bytes(site, path)


def _send(site: Site, path: str, offset: int, data: bytes) -> int:
    """Send the bytes that belong at `offset`, and return how many the site has afterwards."""
    headers = {**_TUS_HEADERS, "Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
    response = site.request("PATCH", path, headers=headers, content=data, accepting=409)
    if response.is_success:
        return int(response.headers["Upload-Offset"])

    # After a lost connection the site may have kept a part of the data. It then answers the retry with 409.
    return _received_bytes(site, path)


def _received_bytes(site: Site, path: str) -> int:
    response = site.request("HEAD", path, headers=_TUS_HEADERS)
    return int(response.headers["Upload-Offset"])


def confirm_upload(
    site: Site, upload_id: str, rename: str | None, on_report: Callable[[Any], None], progress: Progress
) -> list[int]:
    """Confirm an upload once the site has checked it, and return the ids of its entries.

    `rename` replaces the model's name. If the site fails to read the upload, it is asked once to try again.
    """
    path = f"uploads/{upload_id}/"
    confirmed = False
    retried = False
    while True:
        upload = site.get(path)
        state = upload["state"]
        if state == "accepted":
            return list(upload["entries"])

        if state == "checked" and not confirmed:
            on_report(upload["report"])
            models = [model["name"] for model in upload["report"]["models"] if model["matched"]]
            site.post(f"{path}confirm/", {"names": dict.fromkeys(models, rename)} if rename else {})
            confirmed = True
        elif state == "failed" and not retried:
            site.post(f"{path}retry/", None)
            retried = True
        elif state in ("checked", "refused", "failed"):
            raise RefusalError(upload["message"] or "The site failed to read the upload. It is kept; try again later.")
        else:
            progress(f"The site is {state}", upload["done"], upload["total"])
            sleep(POLL_SECONDS)


def wait_for_entry(site: Site, pk: int, progress: Progress) -> dict[str, Any]:
    """Wait until the judge is done with an entry, and return the entry."""
    while True:
        entry = site.get(f"entries/{pk}/")
        if entry["state"] != "judging":
            return dict(entry)

        status = entry["progress"]
        progress(f"Judging {entry['model']} ({_stage_in_words(status)})", status["done"], status["total"])
        sleep(2 * POLL_SECONDS)


def _stage_in_words(status: Mapping[str, Any]) -> str:
    if status.get("at_daily_cap"):
        return "the site's daily cap is reached, so it waits for midnight UTC"
    if status["worker"] == "preparing":
        return "the judge is loading"
    if status["worker"] != "judging":
        return "waiting for a worker"

    stage = f"place {status['place']} in the queue"
    if status["seconds_left"] is not None:
        stage += f", {status['seconds_left'] // 60 + 1} min left"
    return stage
