"""Downloading a benchmark from a site. Each version is fetched once, and kept under its digest."""

import re
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock

from editrank.client.site import Site
from editrank.errors import RefusalError
from editrank.progress import Progress


def download_benchmark(url: str, slug: str, downloads: Path, progress: Progress) -> Path:
    """Return a folder with the latest version's table and sources.

    Its name is the version's digest on the site, which also covers any columns that the site keeps back.
    """
    site = Site(url)
    benchmark = site.benchmark(slug)
    if benchmark["download"] != "all":
        raise RefusalError(f"{site.url} does not offer the sources of {slug}. Get them from its authors.")

    version_digest = str(benchmark["latest_version"]["digest"])
    if not re.fullmatch(r"[0-9a-f]{64}", version_digest):
        raise RefusalError(f"{site.url} does not answer as an EditRank site does.")

    root = f"{slug}-v{benchmark['latest_version']['number']}"
    return keep_download(site, f"/benchmarks/{slug}/download.zip", root, downloads / "sites" / version_digest, progress)


def keep_download(site: Site, path: str, root: str, folder: Path, progress: Progress) -> Path:
    """Download the zip at `path`, and make its folder `root` into `folder`, unless that is there already."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The processes of one training job all get here at once, and only the first should download.
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            _fetch(site, path, root, folder, progress)
    return folder


def _fetch(site: Site, path: str, root: str, folder: Path, progress: Progress) -> None:
    """Unpack the zip beside `folder`, and then move it into place, so that the folder is never seen half full."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        archive = Path(scratch, "download.zip")
        site.download(path, archive, progress)
        try:
            with zipfile.ZipFile(archive) as opened:
                opened.extractall(scratch)
            Path(scratch, root).rename(folder)
        except (zipfile.BadZipFile, FileNotFoundError) as error:
            raise RefusalError(f"The download of {root} from {site.url} is damaged. Try again.") from error
