"""Downloads from the Hugging Face hub, and of single files. All go on where an earlier one stopped."""

import http.client
import tempfile
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError

#: Told what is happening, and how many of how many units are done (0 of 0 where that is unknown).
Progress = Callable[[str, int, int], None]
_MAX_FILE_BYTES = 100_000_000


def no_progress(activity: str, done: int, total: int) -> None:
    """Progress that goes nowhere."""


def download_dataset(
    repo: str, folder: Path, patterns: Sequence[str] = ("*",), progress: Progress = no_progress
) -> Path:
    from huggingface_hub import dataset_info, snapshot_download
    from huggingface_hub.errors import RepositoryNotFoundError

    bar = reporting_bar(f"Downloading {repo} (MB)", lambda label, done, total: progress(label, done >> 20, total >> 20))
    try:
        # Asked first, since the client would otherwise hand back half a download when the hub is out of reach.
        revision = dataset_info(repo, timeout=20).sha
        snapshot_download(
            repo, repo_type="dataset", revision=revision, allow_patterns=[*patterns], local_dir=folder, tqdm_class=bar
        )
    except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
        if isinstance(error, RepositoryNotFoundError):  # a gated one too
            advice = "If it needs an account, accept its terms on the hub and set HF_TOKEN"
        else:
            advice = "Try again to go on with the download"
        raise RefusalError(
            f"The data set {repo} cannot be fetched from the Hugging Face hub ({type(error).__name__}). "
            f"{advice}, or download it elsewhere and name its folder."
        ) from error
    return folder


def download_file(url: str, path: Path) -> Path:
    if not path.exists():
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                write_atomically(path, response.read(_MAX_FILE_BYTES))
        except (OSError, http.client.HTTPException) as error:
            raise RefusalError(f"{url} cannot be fetched ({error}). Download it, and save it as {path}.") from error
    return path


def write_atomically(path: Path, data: bytes) -> None:
    """Writes so that another process reads all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(data)
    Path(draft.name).replace(path)


def reporting_bar(label: str, progress: Progress) -> Any:
    """A silent tqdm class that passes the hub client's byte counts on."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        furthest = 0  # the client keeps one bar for bytes received and one for bytes written

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.counts_bytes = kwargs.get("unit") == "B"
            super().__init__(*args, **kwargs | {"disable": False, "file": _Nowhere()})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.counts_bytes and self.total:
                Bar.furthest = max(Bar.furthest, int(self.n))
                progress(label, min(Bar.furthest, int(self.total)), int(self.total))

    return Bar


class _Nowhere:
    def write(self, text: str) -> None:
        """Drops the bar's drawing."""
