"""Sending a folder of outputs to a site from Python. `editrank submit` takes the same steps."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from editrank.client import submitting
from editrank.client.details import DETAILS
from editrank.client.site import Site
from editrank.errors import InputError, RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import Limits
from editrank.outputs.check import check_bundle
from editrank.outputs.run_record import recorded_settings
from editrank.progress import stage_bars


def submit_folder(
    folder: Path, url: str, token: str | None, *, name: str, benchmark: str, language: str, wait: bool, **details: Any
) -> dict[str, Any]:
    """Upload one model's outputs as a private entry, and return the entry. A second call resumes the first."""
    for key in details:
        if key not in DETAILS:
            raise InputError(f"An entry has no detail '{key}'. It has: {', '.join(DETAILS)}.")

    token = (token or os.environ.get("EDITRANK_TOKEN", "")).strip()
    if not token:
        raise InputError(f"Pass a token from {url.rstrip('/')}/account/, or set EDITRANK_TOKEN to it.")

    site = Site(url, token)
    submitting.check_account(site)
    version, expected = site.expected(benchmark, language)

    with stage_bars() as progress:
        with open_path(folder, Limits()) as bundle:
            report = check_bundle(bundle, expected, Limits(), partial(progress, "Checking"))
            if report.hints:
                raise RefusalError(f"Nothing was sent. {report.hints[0]}")

            details.setdefault("settings", recorded_settings(bundle, report.models[0]))
            destination = submitting.Destination(benchmark, version, expected, name)
            upload = submitting.upload_outputs(site, bundle, report, destination, progress)

        [entry_id] = submitting.confirm_upload(site, upload, name, lambda site_report: None, progress)
        site.request("PATCH", f"entries/{entry_id}/", json=details)

        if wait:
            return submitting.wait_for_entry(site, entry_id, progress)
        return dict(site.get(f"entries/{entry_id}/"))
