"""The vision-language model that proposes and verifies. It is named as a judge is, or is a trained verifier."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from editrank import judges
from editrank.errors import InputError, RefusalError
from editrank.evaluation.judge_sources import judge_options
from editrank.hashing import digest
from editrank.judges.base import Bill, Failed, JudgeKind, JudgeSpec, Metered, Options
from editrank.judges.forms import Answers, FillsForms, Form
from editrank.judges.students import Student
from editrank.judges.variables import warn_of_unused
from editrank.judges.vlm import lora_student
from editrank.progress import Progress, no_progress
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.fields import clean_text

#: The file that makes a folder a trained verifier.
VERIFIER_MANIFEST = "verifier.json"
VERIFIER_FORMAT = 1
#: A run stops when this many replies in a row cannot be used, since its set-up is then most likely wrong.
FAILURES_IN_A_ROW = 20
_LONGEST_ANSWER = 1000
_NO_ANSWER = re.compile(r"\W*(n/?a|none|null|nothing|empty|not applicable|yes|no|true|false)?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Model:
    name: str
    #: A hash of its weights and settings. Stored answers are used again only under the same one.
    identity: str
    fill: Callable[[Sequence[Form]], list[Answers | Failed]]
    #: How many forms it gets at once. That many answers can be lost when a run is killed.
    batch_size: int = 1
    #: It was trained with `Form.with_difference`.
    reads_difference: bool = False
    #: Gives the names under which its host has answered the latest forms. A model with weights has none.
    served_by: Callable[[], set[str]] = set


def verifiers_folder(options: Options) -> Path:
    return options.folder / "verifiers"


def writing_models(options: Options) -> list[str]:
    """The names of the judges whose models can write."""
    return sorted(name for name, kind in judges.all_judges(options).items() if kind.writes)


def model_named(name: str | Model, settings: Mapping[str, object] | None, progress: Progress = no_progress) -> Model:
    """Find a model by its name, or a trained verifier by its name or folder. It is loaded when it is first asked."""
    if isinstance(name, Model):
        return name
    if not isinstance(name, str):
        raise InputError(f"The model's name must be text, and is of the type {type(name).__name__}.")

    options = judge_options(settings or {})
    given = list(settings or {})  # These variables were set for this model alone.
    if name in writing_models(options):
        kind = judges.get_judge(name, options)
        judges.check_installed(name, kind, get_protocol(DEFAULT_PROTOCOL))
        warn_of_unused(name, kind, options, given)
        return _lazy_model(name, kind.make(options), progress)

    for folder in (verifiers_folder(options) / name, Path(name).expanduser()):
        if (folder / VERIFIER_MANIFEST).is_file():
            return _trained_verifier(folder, options, progress, given)

    advice = "For a served model, set EDITRANK_ENDPOINT_MODEL and EDITRANK_ENDPOINT_URL, and name it `endpoint`."
    raise RefusalError(
        f"'{name}' is no model that can write. These are: {', '.join(writing_models(options))}. {advice}"
    )


def _trained_verifier(folder: Path, options: Options, progress: Progress, given: Collection[str]) -> Model:
    path = folder / VERIFIER_MANIFEST
    try:
        manifest = json.loads(path.read_text("utf-8"))
        if manifest["format"] != VERIFIER_FORMAT:
            raise RefusalError(f"{path} is from a newer release.")
        make_spec = partial(lora_student, Student(folder, "verifier", "", manifest["settings"], []))
        spec = make_spec(options)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RefusalError(f"{path} cannot be read: {error}") from error

    name = manifest.get("name", folder.name)
    warn_of_unused(name, JudgeKind("A trained verifier.", make_spec), options, given)
    return replace(_lazy_model(name, spec, progress), reads_difference=spec.adapter is not None)


def _lazy_model(name: str, spec: JudgeSpec, progress: Progress) -> Model:
    load = cache(partial(spec.load, progress))
    spent = Bill()

    def fill(forms: Sequence[Form]) -> list[Answers | Failed]:
        nonlocal spent
        backend = load()
        assert isinstance(backend, FillsForms)
        if isinstance(backend, Metered):
            spent += backend.take_bill()
            backend.check_cap(spent)
        return backend.fill(forms)

    def served_by() -> set[str]:
        backend = load()
        return backend.served_by if isinstance(backend, Metered) else set()

    identity = digest(spec.describe(get_protocol(DEFAULT_PROTOCOL)))
    return Model(name, identity, fill, batch_size_for(spec), served_by=served_by)


def batch_size_for(spec: JudgeSpec) -> int:
    """A served model takes several forms at once, and a local one fills them in one by one."""
    return 2 * spec.concurrency if hasattr(spec, "concurrency") else 1


def sentence(value: object) -> str:
    """Clean an answer that should be a sentence. Anything else, such as a list or "N/A", gives an empty text."""
    if not isinstance(value, str) or _NO_ANSWER.fullmatch(value):
        return ""
    try:
        return " ".join(clean_text("answer", value, _LONGEST_ANSWER).split())
    except RefusalError:
        return ""


class FailureCount:
    """Stops a run whose model keeps failing."""

    _in_a_row = 0

    def note(self, model: Model, result: object) -> None:
        self._in_a_row = self._in_a_row + 1 if isinstance(result, Failed) else 0
        if isinstance(result, Failed) and self._in_a_row >= FAILURES_IN_A_ROW:
            raise RefusalError(f"{model.name} failed {self._in_a_row} times in a row. {result.reason}")
