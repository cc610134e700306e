"""From a parcel to judged entries. Every step can be taken up again by a later run."""

import base64
from collections.abc import Callable, Mapping
from time import sleep
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.hub import Progress
from editrank.client.archive import StreamedArchive
from editrank.client.site import Site

PIECE_BYTES = 2**23
POLL_SECONDS = 1.0
_TUS = {"Tus-Resumable": "1.0.0"}


def upload_archive(site: Site, parcel: StreamedArchive, metadata: Mapping[str, str], progress: Progress) -> str:
    """The upload's id. One with the same `resume_key` is taken up, unless it has come to nothing."""
    for upload in site.get("uploads/", resume_key=metadata["resume_key"])["results"]:
        if upload["state"] != "refused" and (upload["state"] != "accepted" or upload["entries"]):
            name = str(upload["id"])
            break
    else:
        pairs = ",".join(f"{key} {base64.b64encode(value.encode()).decode()}" for key, value in metadata.items())
        created = site.request(
            "POST", "tus/", headers={**_TUS, "Upload-Length": str(parcel.size), "Upload-Metadata": pairs}
        )
        name = created.headers["Location"].split("/")[-2]
    _transfer(site, f"tus/{name}/", parcel, progress)
    return name


def _transfer(site: Site, path: str, parcel: StreamedArchive, progress: Progress) -> None:
    def arrived() -> int:
        return int(site.request("HEAD", path, headers=_TUS).headers["Upload-Offset"])

    while (offset := arrived()) < parcel.size:
        for piece in parcel.pieces(offset, PIECE_BYTES):
            start = offset
            # After a lost connection the site may have kept a part of the piece, and then answers 409.
            while start <= offset < start + len(piece):
                progress("Uploading (MB)", offset // 10**6, parcel.size // 10**6)
                headers = {**_TUS, "Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
                answer = site.request("PATCH", path, headers=headers, content=piece[offset - start :], accepting=409)
                offset = int(answer.headers["Upload-Offset"]) if answer.is_success else arrived()
            if offset != start + len(piece):
                break


def confirm_upload(
    site: Site, name: str, rename: str | None, on_report: Callable[[Any], None], progress: Progress
) -> list[int]:
    """Confirms the upload once the site has checked it, and returns its entries."""
    path, confirmed, retried = f"uploads/{name}/", False, False
    while (upload := site.get(path))["state"] != "accepted":
        if upload["state"] == "checked" and not confirmed:
            on_report(upload["report"])
            models = [model["name"] for model in upload["report"]["models"] if model["matched"]]
            site.post(f"{path}confirm/", {"names": {model: rename or model for model in models}})
            confirmed = True
        elif upload["state"] == "failed" and not retried:
            site.post(f"{path}retry/", None)
            retried = True
        elif upload["state"] in ("checked", "refused", "failed"):
            raise RefusalError(upload["message"] or "The site failed to read the upload. It is kept; try again later.")
        else:
            progress(f"The site is {upload['state']}", upload["done"], upload["total"])
            sleep(POLL_SECONDS)
    return list(upload["entries"])


def wait_for_entry(site: Site, pk: int, progress: Progress) -> dict[str, Any]:
    """The entry, once the judge is done with it."""
    while (entry := site.get(f"entries/{pk}/"))["state"] == "judging":
        found = entry["progress"]
        if found["worker"] == "judging":
            left = "" if found["seconds_left"] is None else f", {found['seconds_left'] // 60 + 1} min left"
            stage = f"place {found['place']} in the queue{left}"
        else:
            stage = "the judge is loading" if found["worker"] == "preparing" else "waiting for a worker"
        progress(f"Judging {entry['model']} ({stage})", found["done"], found["total"])
        sleep(2 * POLL_SECONDS)
    return dict(entry)
