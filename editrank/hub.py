"""Download data sets and weights from the Hugging Face hub, and single files from the web.

What an earlier run has finished is not downloaded again. With `HF_HUB_OFFLINE=1`, a data set is taken from an earlier
download, or from the cache that the hub's client shares with other programs.
"""

import filecmp
import http.client
import io
import logging
import shutil
import urllib.request
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editrank.errors import RefusalError
from editrank.progress import Progress, no_progress

logger = logging.getLogger(__name__)

_MAX_FILE_BYTES = 100_000_000


def download_dataset(
    repo: str, folder: Path, patterns: Sequence[str] = ("*",), progress: Progress = no_progress
) -> Path:
    """Download the files of a data set that fit `patterns` into `folder`, and return that folder."""
    from huggingface_hub import dataset_info, is_offline_mode

    if is_offline_mode():
        _fill_from_this_machine(repo, folder, patterns)
        return folder

    def report_megabytes(activity: str, done: int, total: int) -> None:
        progress(activity, done // 2**20, total // 2**20)

    with _refusing_failures(repo):
        # This fails if the hub is out of reach. `snapshot_download` alone would then return half a download.
        revision = dataset_info(repo, timeout=20).sha
        label = f"Downloading {repo} (MB)"
        download_snapshot(repo, revision, patterns, label, report_megabytes, repo_type="dataset", local_dir=folder)
    return folder


def download_snapshot(
    repo: str, revision: str | None, patterns: Sequence[str], label: str, progress: Progress, **options: Any
) -> Any:
    """Call the hub client's `snapshot_download` with these `options`, and report its bytes under `label`."""
    from huggingface_hub import snapshot_download

    bar = _reporting_bar(label, progress)
    return snapshot_download(repo, revision=revision, allow_patterns=[*patterns], tqdm_class=bar, **options)


def dataset_files(repo: str, folder: Path | None = None) -> list[str]:
    """List the paths of a data set's files. `folder` is where it is downloaded to."""
    from huggingface_hub import dataset_info, is_offline_mode

    if is_offline_mode():
        return list(_local_copies(repo, folder)[0].sizes)

    with _refusing_failures(repo):
        return [file.rfilename for file in dataset_info(repo, timeout=20).siblings or ()]


def cached_commits(repo: str, kind: str = "model") -> dict[str, Path]:
    """Return the folder of each commit that the hub client's cache has files of. `kind` is "model" or "dataset"."""
    from huggingface_hub.constants import HF_HUB_CACHE

    snapshots = Path(HF_HUB_CACHE) / f"{kind}s--{repo.replace('/', '--')}" / "snapshots"
    return {folder.name: folder for folder in sorted(snapshots.glob("*/"))}


def cached_commit_of(repo: str, revision: str = "main", kind: str = "model") -> str | None:
    """Return the commit that a branch or tag had when it was last downloaded, without asking the hub."""
    from huggingface_hub import resolve_revision
    from huggingface_hub.errors import RevisionResolutionError

    try:
        return resolve_revision(repo, repo_type=kind, revision=revision, local_files_only=True).resolved
    except RevisionResolutionError:
        # A download by commit records no branch.
        commits = list(cached_commits(repo, kind))
        return commits[0] if revision == "main" and len(commits) == 1 else None


def listed_sizes(repo: str, commit: str, kind: str = "model", folder: Path | None = None) -> dict[str, int]:
    """Return the size of each of a commit's files by its path, if the client has kept that list. Otherwise empty.

    `folder` is the target of a download that did not go to the cache.
    """
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        files = get_cached_repo_tree(repo, repo_type=kind, revision=commit, local_dir=folder)
    except CachedRepoTreeNotFoundError:
        return {}
    return {file.path: file.size for file in files}


@dataclass(frozen=True)
class _LocalCopy:
    """A download of a data set, which may be only a part of it."""

    folder: Path
    #: The size of each file that the whole data set has, by its path.
    sizes: dict[str, int]

    def has(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and path.stat().st_size == self.sizes[name]


def _local_copies(repo: str, folder: Path | None) -> list[_LocalCopy]:
    """Find our own download in `folder`, and the one in the client's cache. Refuse if there is neither."""
    copies = []
    file_lists = list(folder.glob(".cache/huggingface/trees/*.json")) if folder else []
    if folder and file_lists:
        latest_commit = max(file_lists, key=lambda path: path.stat().st_mtime).stem
        copies.append(_LocalCopy(folder, listed_sizes(repo, latest_commit, "dataset", folder)))

    commit = cached_commit_of(repo, kind="dataset") or ""
    snapshot = cached_commits(repo, "dataset").get(commit)
    if snapshot:
        sizes = listed_sizes(repo, commit, "dataset")
        if not sizes and not copies:
            logger.warning("The cache has no list of the files of %s, so check that no cases are missing.", repo)
            files = [path for path in snapshot.rglob("*") if path.is_file()]
            sizes = {path.relative_to(snapshot).as_posix(): path.stat().st_size for path in files}
        copies.append(_LocalCopy(snapshot, sizes))

    copies = [copy for copy in copies if copy.sizes]
    if not copies:
        raise _offline_refusal(repo, "is not on this machine")
    return copies


def _fill_from_this_machine(repo: str, folder: Path, patterns: Sequence[str]) -> None:
    """Make sure that `folder` has all of the files that fit `patterns`."""
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

    for copy in _local_copies(repo, folder):
        wanted = list(filter_repo_objects(copy.sizes, allow_patterns=[*patterns]))
        missing = [name for name in wanted if not copy.has(name)]
        if not missing:
            break
    else:
        raise _offline_refusal(repo, f"lacks {len(missing)} of its files on this machine, such as {missing[0]}")

    # The cache holds links, which an import does not follow out of its folder.
    for name in wanted:
        target = folder / name
        if not target.exists() or not filecmp.cmp(copy.folder / name, target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(copy.folder / name, target)


def _offline_refusal(repo: str, finding: str) -> RefusalError:
    return RefusalError(
        f"HF_HUB_OFFLINE is set, and the data set {repo} {finding}. Get it with: hf download {repo} --repo-type dataset"
    )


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


def download_file(url: str, path: Path) -> None:
    """Download `url` to `path`, unless that file exists already."""
    if not path.exists():
        try:
            write_atomically(path, read_url(url))
        except OSError as error:
            raise RefusalError(f"{url} cannot be fetched ({error}). Download it, and save it as {path}.") from error


def read_url(url: str, max_bytes: int = _MAX_FILE_BYTES) -> bytes:
    """Fetch a file from the web. Any failure is an OSError, so that a part of a file never passes for the whole."""
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            data: bytes = response.read(max_bytes + 1)
            announced_bytes = response.headers.get("Content-Length", "")
    except http.client.HTTPException as error:
        raise OSError(str(error)) from error

    if len(data) > max_bytes:
        raise OSError(f"it is larger than the limit of {max_bytes // 10**6} MB")
    if announced_bytes.isdecimal() and len(data) < int(announced_bytes):
        raise OSError("the download broke off")
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that another process reads all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")  # `tempfile` would make a file that only its owner can read.
    draft.write_bytes(data)
    draft.replace(path)


def _reporting_bar(label: str, progress: Progress) -> Any:
    """Make a tqdm class for the hub client that draws nothing, and passes its byte counts to `progress`."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        # The client keeps one bar for bytes received and one for bytes written. The higher count is reported.
        furthest = 0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.counts_bytes = kwargs.get("unit") == "B"
            kwargs["disable"] = False  # a disabled bar does not count
            kwargs["file"] = io.StringIO()  # where nobody sees its drawing
            super().__init__(*args, **kwargs)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.counts_bytes and self.total:
                Bar.furthest = max(Bar.furthest, int(self.n))
                total = int(self.total)
                progress(label, min(Bar.furthest, total), total)

    return Bar
