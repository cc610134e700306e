"""Finds a model's weights, and pins them for the fingerprint: by a hub commit, or by the hashes of a folder's files.

LoRA adapters are found in the folders that ms-swift leaves behind, as UniEditBench's are published.
"""

import glob
import hashlib
import json
import logging
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from editrank.hashing import digest
from editrank.hub import cached_commit_of, cached_commits, download_snapshot, listed_sizes, write_atomically
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.progress import Progress, no_progress

logger = logging.getLogger(__name__)

MODEL_FILES = ("*.json", "*.jinja", "*.safetensors", "*.txt")
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
#: The arguments of the training, and the trainer's state at a checkpoint. Either file may be absent.
TRAINING_ARGUMENTS = "args.json"
TRAINER_STATE = "trainer_state.json"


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
        try:
            folder = Path(
                download_snapshot(self.repo, self.revision, self._patterns(), f"Downloading {self.repo}", progress)
            )
        except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
            folder = self._cached_folder(error)

        self._check_complete(folder)  # without the hub, its client returns whatever part of a download it has
        return find_adapter(folder, self.adapter) if self.adapter else folder

    def bytes_to_download(self) -> int:
        """Return how much `fetch` would download, and download nothing. Raises an error if `fetch` would."""
        try:
            files = download_snapshot(self.repo, self.revision, self._patterns(), "", no_progress, dry_run=True)
        except Exception as error:  # as in `fetch`
            self._check_complete(self._cached_folder(error))
            return 0

        if not files:
            raise JudgeUnavailableError(f"{self.repo} has no files for {self.adapter or 'a model'}.")
        return sum(file.file_size or 0 for file in files if file.will_download)

    def _cached_folder(self, error: Exception) -> Path:
        """Return the commit's folder in the cache. `error` is why the hub could not be used."""
        commits = cached_commits(self.repo)
        if self.revision not in commits:
            other_commits = f"The cache has only the commit {', '.join(commits)}. " if commits else ""
            raise _unreachable(self.repo, self.revision, error, other_commits)
        return commits[self.revision]

    def _check_complete(self, folder: Path) -> None:
        """Refuse a part of a download. Transformers would make up an empty tokenizer, and give other scores."""
        missing = [pattern for pattern in self._needed_files(folder) if not any(folder.glob(pattern))]
        if missing:
            raise JudgeUnavailableError(
                f"The hub's cache lacks {', '.join(missing[:3])} of {self.repo}. {_advice(self.repo, self.revision)}"
            )

    def _needed_files(self, folder: Path) -> list[str]:
        """Return a pattern for each file that is needed. Other programs download only those that they load."""
        listed_files = list(listed_sizes(self.repo, self.revision))
        if self.adapter:
            if not listed_files and not any(folder.rglob(TRAINING_ARGUMENTS)):
                logger.warning(
                    "The cache has no %s of %s, so no system message is sent.", TRAINING_ARGUMENTS, self.repo
                )
            wanted = [name for name in listed_files if any(fnmatch(name, pattern) for pattern in self._patterns())]
            return [glob.escape(name) for name in wanted]

        if self.files:
            return []  # whatever reads these few files says which is missing

        needed = ["config.json", "*.safetensors", "*processor_config.json"]
        config = folder / "config.json"
        if config.exists() and b'"text_config"' in config.read_bytes():
            needed += ["tokenizer.json", "tokenizer_config.json"]
        return needed + [name for name in listed_files if re.fullmatch(r"model-\d+-of-\d+\.safetensors", name)]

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
            commit = cached_commit_of(repo, revision)
            if not commit:
                raise _unreachable(repo, revision, error) from error
            logger.warning(
                "The hub cannot be asked for %s@%s, so the cached commit %s is used.", repo, revision, commit
            )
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
    else:
        files = [path for pattern in patterns or MODEL_FILES for path in folder.glob(pattern)]
        if not patterns:
            files.append(folder / "config.json")  # it is named outright, so that a folder without it is refused
        if not files:
            raise JudgeUnavailableError(f"{folder} holds none of {', '.join(patterns)}.")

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


def _unreachable(repo: str, revision: str, error: Exception, finding: str = "") -> JudgeUnavailableError:
    from huggingface_hub import is_offline_mode

    lines = str(error).strip().splitlines() or [type(error).__name__]
    cause = "HF_HUB_OFFLINE is set" if is_offline_mode() else lines[0][:200]
    return JudgeUnavailableError(
        f"{repo} cannot be fetched from the Hugging Face hub ({cause}). {finding}{_advice(repo, revision)}"
    )


def _advice(repo: str, revision: str) -> str:
    return (
        f"Run `hf download {repo} --revision {revision}` with a network, "
        "or name a folder that holds it, as docs/operators/judges.md explains."
    )


def find_adapter(root: Path, name: str) -> Path:
    """Return the adapter's folder. `root` is the adapter itself, or holds it at any depth under a folder `name`."""
    all_adapters = [path.parent for path in sorted(root.rglob(ADAPTER_FILES[0]))]

    # A folder called "sft_..." is one of UniEditBench's several adapters, so its name must be the right one.
    if all_adapters == [root] and not root.name.startswith("sft_"):
        return root

    # An adapter that is itself called `name` is preferred to those further down.
    under_name = [folder for folder in all_adapters if name in folder.parts[len(root.parts) - 1 :]]
    candidates = [folder for folder in under_name if folder.name == name] or under_name
    if len(candidates) == 1:
        return candidates[0]

    share_a_parent = len({folder.parent for folder in candidates}) == 1
    if share_a_parent and all(_checkpoint_step(folder) for folder in candidates):
        return _final_checkpoint(candidates)

    examples = (candidates or all_adapters)[:6]
    listing = ", ".join(str(folder.relative_to(root)) for folder in examples) or "no adapter at all"
    raise JudgeUnavailableError(
        f"{root} must hold one adapter in a folder {name}, and holds {len(candidates)}. Found: {listing}."
    )


def _checkpoint_step(folder: Path) -> int:
    """Return the training step in a checkpoint's name, or 0 for a folder that is no checkpoint."""
    match = re.fullmatch(r"checkpoint-(\d+)", folder.name)
    return int(match[1]) if match else 0


def _final_checkpoint(checkpoints: list[Path]) -> Path:
    """Return the checkpoint that the trainer recorded as its best, or else the last."""
    last = max(checkpoints, key=_checkpoint_step)
    trainer_state = _read_object(last / TRAINER_STATE)
    best_name = Path(str(trainer_state.get("best_model_checkpoint"))).name
    return next((folder for folder in checkpoints if folder.name == best_name), last)


def system_message(adapter: Path) -> str:
    """Return the system message that the adapter was trained with, or "".

    ms-swift's server adds it to every request that has none, so we do too.
    """
    arguments = _read_object(adapter / TRAINING_ARGUMENTS)
    if arguments.get("response_prefix"):
        raise JudgeUnavailableError(
            f"{adapter / TRAINING_ARGUMENTS} sets a response_prefix, which cannot be used here. "
            "Serve the adapter with ms-swift, and judge through an endpoint."
        )
    return str(arguments.get("system") or "")


def _read_object(path: Path) -> dict[str, Any]:
    """Read a JSON object. A missing file counts as an empty one."""
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise JudgeUnavailableError(f"{path} is no JSON object that can be read.") from error
