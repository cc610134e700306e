"""Submitting outputs to a site, for `editrank submit` and `Result.submit`: check them, upload them, and confirm them.

A later run can resume each of these steps. The upload uses the tus protocol (https://tus.io).
"""

import base64
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any, NamedTuple

from editrank.client.archive import StreamedArchive
from editrank.client.details import DETAILS, PER_EDIT_DETAILS, check_tries
from editrank.client.recorded import recorded_settings, recorded_time_and_cost, runs_for_a_site, time_and_cost_in_words
from editrank.client.site import Site
from editrank.errors import InputError, RefusalError
from editrank.hashing import digest
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import Limits
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report
from editrank.progress import Progress, stage_bars
from editrank.text import fold_name

logger = logging.getLogger(__name__)

PIECE_BYTES = 2**23
POLL_SECONDS = 1.0
_TUS_HEADERS = {"Tus-Resumable": "1.0.0"}


def submit_folder(
    folder: Path, url: str, token: str | None, *, name: str, benchmark: str, language: str, wait: bool, **details: Any
) -> dict[str, Any]:
    """Upload one model's outputs as a private entry, and return the entry."""
    for key in details:
        if key not in DETAILS:
            raise InputError(f"An entry has no detail '{key}'. It has: {', '.join(DETAILS)}.")
    check_tries(details)
    for key, read in PER_EDIT_DETAILS.items():
        if details.get(key) is not None:
            details[key] = read(details[key])

    token = (token or os.environ.get("EDITRANK_TOKEN", "")).strip()
    if not token:
        raise InputError(f"Pass a token from {url.rstrip('/')}/account/, or set EDITRANK_TOKEN to it.")

    def refuse_hints(report: Report) -> None:
        if report.hints:
            raise RefusalError(f"Nothing was sent. {report.hints[0]}")

    submission = Submission(Site(url, token), benchmark, language, name, details)
    [entry] = submission.send(folder, refuse_hints, logger.info, wait=wait)
    return entry


class _Recorded(NamedTuple):
    """What a run's record says of a model's outputs."""

    settings: str
    time_and_cost: dict[str, float]


@dataclass(frozen=True)
class Submission:
    """Where some outputs go, and what is said of them."""

    site: Site
    benchmark: str
    language: str | None
    #: The model's name on the board, if it is not that of its folder.
    name: str | None
    #: Every entry gets these. Where they lack `settings`, `seconds` or `cost`, a new one gets what its run recorded.
    details: dict[str, Any]
    #: The id of an entry that the upload completes.
    adds_to: int | None = None

    def send(
        self, outputs: Path, review: Callable[[Report], None], notify: Callable[[str], None], *, wait: bool
    ) -> list[dict[str, Any]]:
        """Send the usable outputs, and return their entries. With `wait`, the judge is done with them.

        `review` gets the report of the check, and may refuse before anything is sent. `notify` gets the site's news.
        """
        site = self.site
        if site.must_confirm_email():  # This also refuses a wrong token, before any file is read.
            raise RefusalError(f"Confirm your email address first: {site.url}/account/")
        version, expected = site.expected(self.benchmark, self.language, self.adds_to, notify)
        limits = upload_limits()

        with stage_bars() as progress:
            with open_path(outputs, limits) as bundle:
                report = check_bundle(bundle, expected, limits, partial(progress, "Checking"))
                report = runs_for_a_site(report)
                review(report)
                recorded = {
                    (fold_name(self.name or model.name), model.language or expected.language): _Recorded(
                        recorded_settings(bundle, model), recorded_time_and_cost(bundle, model)
                    )
                    for model in report.models
                }

                archive = StreamedArchive(bundle, report, expected.kind)
                metadata = self._metadata(archive, version, expected.language, report.models[0].name)
                upload_id = _resumable_upload(site, metadata) or _create_upload(site, archive.size, metadata)
                _transfer(site, f"tus/{upload_id}/", archive, progress)

            # What an owner has since changed or taken out of an entry must not come back with a second run.
            is_new = not self.adds_to and site.get(f"uploads/{upload_id}/")["state"] != "accepted"
            upload = self._confirm(f"uploads/{upload_id}/", report, notify, progress)
            self._describe_entries(upload, recorded, notify, is_new=is_new)
            if wait:
                return [_judged_entry(site, entry_id, progress) for entry_id in upload["entries"]]
            return [site.get(f"entries/{entry_id}/") for entry_id in upload["entries"]]

    def _metadata(self, archive: StreamedArchive, version: int, language: str, first_model: str) -> dict[str, str]:
        metadata = {"benchmark": self.benchmark, "language": language}
        if self.adds_to:
            metadata["adds_to"] = str(self.adds_to)

        # The same files give the same key, so a second run continues the first one's upload.
        metadata["resume_key"] = digest([metadata, version, archive.digest, self.name])
        metadata["filename"] = f"{first_model[:100]}.zip"
        return metadata

    def _confirm(self, path: str, report: Report, notify: Callable[[str], None], progress: Progress) -> Any:
        """Confirm an upload once the site has checked it, and return it once it is accepted.

        If the site fails to read the upload, it is asked once to try again.
        """
        confirmed = False
        retried = False
        while True:
            upload = self.site.get(path)
            state = upload["state"]
            if state == "accepted":
                return upload

            if state == "checked" and not confirmed:
                for line in _new_findings(report, upload["report"]):
                    notify(line)
                models = [model["name"] for model in upload["report"]["models"] if model["matched"]]
                self.site.post(f"{path}confirm/", {"names": dict.fromkeys(models, self.name)} if self.name else {})
                confirmed = True
            elif state == "failed" and not retried:
                self.site.post(f"{path}retry/", None)
                retried = True
            elif state in ("checked", "refused", "failed"):
                fallback = "The site failed to read the upload. It is kept; try again later."
                raise RefusalError(upload["message"] or fallback)
            else:
                progress(f"The site is {state}", upload["done"], upload["total"])
                sleep(POLL_SECONDS)

    def _describe_entries(
        self, upload: Any, recorded: Mapping[tuple[str, str], _Recorded], notify: Callable[[str], None], *, is_new: bool
    ) -> None:
        """Give each entry its details. `recorded` is by the model's folded name and the language."""
        # A model that was renamed on the site no longer has its folder's name.
        folders = {name: self.name or folder for folder, name in upload.get("names", {}).items()}

        for entry_id in upload["entries"]:
            entry = self.site.get(f"entries/{entry_id}/")
            notify(f"{entry['model']} is accepted: {entry['url']}")

            folder = fold_name(folders.get(entry["model"], entry["model"]))
            settings, per_edit = recorded.get((folder, entry["board"]["language"]), _Recorded("", {}))

            details = self.details
            if settings and is_new and "settings" not in details:
                notify(
                    f"From its run's record, its settings are: {settings}. They are public once the entry is. "
                    "To change them, use --run-settings."
                )
                details = details | {"settings": settings}

            defaults = {key: value for key, value in per_edit.items() if is_new and key not in details}
            if defaults:
                notify(
                    f"From its run's record, it declares {time_and_cost_in_words(**defaults)} for an edit. That is "
                    "public once the entry is. To change it, use --seconds and --cost, which also take 'none'."
                )
                details = details | defaults
            if details:
                self.site.request("PATCH", f"entries/{entry_id}/", json=details)


def upload_limits() -> Limits:
    """The limits that a site with this machine's settings has for an upload."""
    megabytes = os.environ.get("EDITRANK_MAX_UPLOAD_MB")
    if not megabytes:
        return Limits()
    if not megabytes.strip().isdecimal():
        raise RefusalError(f"EDITRANK_MAX_UPLOAD_MB must be a whole number, not '{megabytes}'.")
    return Limits(archive_bytes=int(megabytes) * 10**6)


def _new_findings(local_report: Report, site_report: dict[str, Any]) -> Iterator[str]:
    """What only the site's check could find, since it also knows the sources and other people's entries."""
    for hint in site_report["hints"]:
        if hint not in local_report.hints:
            yield f"Warning: {hint}"

    already_shown = {(model.name, len(model.flagged)) for model in local_report.models}
    for model in site_report["models"]:
        flags = model["warnings"]
        if flags and (model["name"], len(flags)) not in already_shown:
            yield f"Warnings about {len(flags)} of {model['name']}'s outputs (they are still scored):"
            for flag in flags[:10]:
                yield f"  {flag['path']} {flag['reason']}"


def _resumable_upload(site: Site, metadata: Mapping[str, str]) -> str | None:
    """Find an earlier upload of the same files, unless it was refused or has no entries left."""
    for upload in site.get("uploads/", resume_key=metadata["resume_key"])["results"]:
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


def _judged_entry(site: Site, entry_id: int, progress: Progress) -> dict[str, Any]:
    """Wait until the judge is done with an entry, and return the entry."""
    while True:
        entry = site.get(f"entries/{entry_id}/")
        if entry["state"] != "judging":
            return dict(entry)

        status = entry["progress"]
        progress(f"Judging {entry['model']} ({_stage_in_words(status)})", status["done"], status["total"])
        sleep(2 * POLL_SECONDS)


def _stage_in_words(status: Mapping[str, Any]) -> str:
    if status.get("judge_has_drifted"):
        return "the judge no longer scores as it did, so it waits for the site's admin"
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
