"""Finds a model's weights, and pins them for the fingerprint: by a hub commit, or by the hashes of a folder's files."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.hashing import digest
from benchmarks.hub import no_progress, reporting_bar, write_atomically
from judging.backends.adapters import ADAPTER_FILES as ADAPTER_FILES
from judging.backends.adapters import TRAINER_STATE, TRAINING_ARGUMENTS, system_message
from judging.backends.adapters import find_adapter as find_adapter
from judging.backends.base import JudgeUnavailableError, Options, Progress

MODEL_FILES = ("*.json", "*.jinja", "*.safetensors", "*.txt")


@dataclass(frozen=True)
class HubWeights:
    """Weights at one commit of a repository on the Hugging Face hub."""

    repo: str
    revision: str
    #: Names an adapter's folder inside the repository.
    adapter: str = ""
    #: Patterns of the files to fetch, where those are not a whole model's.
    files: tuple[str, ...] = ()

    def describe(self) -> dict[str, str]:
        return {"repo": self.repo, "revision": self.revision} | ({"folder": self.adapter} if self.adapter else {})

    def fetch(self, progress: Progress) -> Path:
        """Download the files that the hub's cache lacks, and return their folder."""
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(
                self.repo,
                revision=self.revision,
                allow_patterns=self._patterns(),
                tqdm_class=reporting_bar(f"Downloading {self.repo}", progress),
            )
        except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
            raise _unreachable(self.repo, error) from error
        return find_adapter(Path(folder), self.adapter) if self.adapter else Path(folder)

    def bytes_to_download(self) -> int:
        """Return how much `fetch` would download, and download nothing. Raises an error if `fetch` would."""
        from huggingface_hub import snapshot_download

        wanted: dict[str, Any] = {"revision": self.revision, "allow_patterns": self._patterns()}
        try:
            files = snapshot_download(self.repo, dry_run=True, tqdm_class=reporting_bar("", no_progress), **wanted)
        except Exception as error:  # as in `fetch`
            # The hub is not needed if the files are here already.
            try:
                snapshot_download(self.repo, local_files_only=True, **wanted)
            except Exception:
                raise _unreachable(self.repo, error) from error
            return 0

        if not files:
            raise JudgeUnavailableError(f"{self.repo} has no files for {self.adapter or 'a model'}.")
        return sum(file.file_size or 0 for file in files if file.will_download)

    def _patterns(self) -> list[str]:
        if not self.adapter:
            return list(self.files or MODEL_FILES)
        return [f"*{self.adapter}/*{name}" for name in (*ADAPTER_FILES, TRAINING_ARGUMENTS, TRAINER_STATE)]


@dataclass(frozen=True)
class FolderWeights:
    """Weights in a folder on this machine. `sha256` covers their files, so the folder's path plays no part."""

    folder: Path
    sha256: str

    def describe(self) -> dict[str, str]:
        return {"sha256": self.sha256}

    def fetch(self, progress: Progress) -> Path:
        return self.folder

    def bytes_to_download(self) -> int:
        return 0


Weights = HubWeights | FolderWeights


def locate(options: Options, variable: str, default: str, adapter: str = "", files: tuple[str, ...] = ()) -> Weights:
    """Find the weights that the operator's variable names: a folder, `owner/name` or `owner/name@revision`.

    With `adapter`, the weights are the adapter of that name inside the folder or repository. With `files`, they
    are only the files that fit those patterns.
    """
    value = options.values.get(variable, default)
    folder = Path(value).expanduser().absolute()
    if folder.is_dir():
        return _pin_folder(folder, adapter, files, options.folder)

    match = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?", value)
    if not match:
        raise JudgeUnavailableError(
            f"{variable or 'Weights'}: {value} is neither a folder nor a hub name (owner/name)."
        )

    repo, revision = match.groups()
    commit = _pin_revision(repo, revision or "main", options.folder)
    return HubWeights(repo, commit, adapter, files)


def _pin_revision(repo: str, revision: str, memory: Path) -> str:
    """Return the revision's commit.

    A branch is looked up once and then remembered in the folder `memory`, so that a later push cannot change a score.
    """
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    pin = memory / "pins" / f"{repo.replace('/', '--')}@{revision}"
    if not pin.exists():
        from huggingface_hub import model_info

        try:
            commit = model_info(repo, revision=revision, timeout=20).sha
        except Exception as error:  # as in `fetch`
            raise _unreachable(repo, error) from error
        if not commit:
            raise JudgeUnavailableError(f"The hub names no commit for {repo}@{revision}.")
        write_atomically(pin, commit.encode())
    return pin.read_text()


def _pin_folder(folder: Path, adapter: str, patterns: tuple[str, ...], memory: Path) -> FolderWeights:
    """Hash those of the folder's files that can change a score."""
    if adapter:
        folder = find_adapter(folder, adapter)
        files = [folder / name for name in ADAPTER_FILES]
        if system_message(folder):
            files.append(folder / TRAINING_ARGUMENTS)
    elif patterns:
        files = []
        for pattern in patterns:
            files.extend(folder.glob(pattern))
        if not files:
            raise JudgeUnavailableError(f"{folder} holds none of {', '.join(patterns)}.")
    else:
        files = [folder / "config.json"]  # it is named outright, so that a folder without it is refused
        for pattern in MODEL_FILES:
            files.extend(folder.glob(pattern))

    try:
        hashes = {path.name: file_hash(path, memory) for path in files}
    except OSError as error:
        raise JudgeUnavailableError(f"{error.filename} cannot be read: {error.strerror}.") from error
    return FolderWeights(folder, digest(hashes))


def file_hash(path: Path, memory: Path) -> str:
    """Return the file's SHA-256. It is remembered in the folder `memory` until the file's size or times change."""
    status = path.stat()
    remembered = memory / "hashes" / digest([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns])

    if not remembered.exists():
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        write_atomically(remembered, sha256.encode())
    return remembered.read_text()


def _unreachable(repo: str, error: Exception) -> JudgeUnavailableError:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    cause = lines[0][:200]
    return JudgeUnavailableError(
        f"{repo} cannot be fetched from the Hugging Face hub ({cause}). "
        "Check the network, or name a folder that holds it, as docs/operators/judges.md explains."
    )
