"""Download data sets from the Hugging Face hub, and single files from the web.

What an earlier run has finished is not downloaded again.
"""

import http.client
import urllib.request
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError

#: A callback that takes what is happening, the units done, and the units in all (0 of 0 where that is unknown).
Progress = Callable[[str, int, int], None]
_MAX_FILE_BYTES = 100_000_000


def no_progress(activity: str, done: int, total: int) -> None:
    """Ignore progress. This is the `Progress` of a caller that shows none."""


def download_dataset(
    repo: str, folder: Path, patterns: Sequence[str] = ("*",), progress: Progress = no_progress
) -> Path:
    """Download the files of a data set that fit `patterns` into `folder`, and return that folder."""
    from huggingface_hub import dataset_info, snapshot_download

    def report_megabytes(activity: str, done: int, total: int) -> None:
        progress(activity, done // 2**20, total // 2**20)

    bar = reporting_bar(f"Downloading {repo} (MB)", report_megabytes)
    with _refusing_failures(repo):
        # This fails if the hub is out of reach. `snapshot_download` alone would then return half a download.
        revision = dataset_info(repo, timeout=20).sha
        snapshot_download(
            repo, repo_type="dataset", revision=revision, allow_patterns=[*patterns], local_dir=folder, tqdm_class=bar
        )
    return folder


def dataset_files(repo: str) -> list[str]:
    """List the paths of a data set's files."""
    from huggingface_hub import dataset_info

    with _refusing_failures(repo):
        return [file.rfilename for file in dataset_info(repo, timeout=20).siblings or ()]


@contextmanager
def _refusing_failures(repo: str) -> Iterator[None]:
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        yield
    except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
        if isinstance(error, RepositoryNotFoundError):  # also raised for a gated data set
            advice = "If it needs an account, accept its terms on the hub and set HF_TOKEN"
        else:
            advice = "Try again to go on with the download"
        raise RefusalError(
            f"The data set {repo} cannot be fetched from the Hugging Face hub ({type(error).__name__}). "
            f"{advice}, or download it elsewhere and name its folder."
        ) from error


def download_file(url: str, path: Path) -> Path:
    """Download `url` to `path`, unless that file exists already."""
    if not path.exists():
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                write_atomically(path, response.read(_MAX_FILE_BYTES))
        except (OSError, http.client.HTTPException) as error:
            raise RefusalError(f"{url} cannot be fetched ({error}). Download it, and save it as {path}.") from error
    return path


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that another process reads all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")  # `tempfile` would make a file that only its owner can read.
    draft.write_bytes(data)
    draft.replace(path)


def reporting_bar(label: str, progress: Progress) -> Any:
    """Make a tqdm class for the hub client that draws nothing, and passes its byte counts to `progress`."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        # The client keeps one bar for bytes received and one for bytes written. The higher count is reported.
        furthest = 0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.counts_bytes = kwargs.get("unit") == "B"
            kwargs["disable"] = False  # a disabled bar does not count
            kwargs["file"] = _Nowhere()
            super().__init__(*args, **kwargs)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.counts_bytes and self.total:
                Bar.furthest = max(Bar.furthest, int(self.n))
                total = int(self.total)
                progress(label, min(Bar.furthest, total), total)

    return Bar


class _Nowhere:
    def write(self, text: str) -> None:
        """Discard the bar's drawing."""
