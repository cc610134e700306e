"""`propose` turns a folder of pictures into a benchmark folder.

A model writes instructions for each picture, balanced over the sub-tasks of the whole set. The library and the site's
worker both go through `write_proposals`.
"""

import hashlib
import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from editrank.cases.languages import DEFAULT_LANGUAGE, language_code, language_name
from editrank.cases.rows import ONLY_CATEGORY
from editrank.cases.tables.decoding import Notify, log_notice, offering_encoding
from editrank.errors import InputError, RefusalError, require_full_install
from editrank.hashing import digest
from editrank.hub import write_atomically
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, Blank, Form
from editrank.media.decode import encode
from editrank.media.inputs import Medium
from editrank.pipeline.model import FailureCount, Model, model_named, sentence
from editrank.pipeline.pictures import (
    USUAL_SHAPES,
    SeenPictures,
    Shape,
    Source,
    list_pictures,
    make_source,
    parse_shape,
    same_words,
)
from editrank.pipeline.taxonomy import UNICBENCH, Subtask, read_taxonomy, taxonomy_from_outline
from editrank.pipeline.triplets import ENCODING_EXAMPLE
from editrank.pipeline.work import Journal, Result, Shard, Work, batches, replacing
from editrank.progress import Progress, stage_bars
from editrank.protocols.fields import PROPOSED_BY, clean_text

#: The range of instructions that are asked for one picture.
FEWEST, USUAL, MOST = 3, 5, 7
CASES = "cases.jsonl"
#: It names each picture that has no case, with the reason.
LEFT_OUT = "left-out.txt"
WRITES = (CASES, LEFT_OUT)
LONGEST_SIDE = 1024

Taxonomy = str | os.PathLike[str] | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Plan:
    """What is proposed. It has a model or one given instruction."""

    model: Model | None
    instruction: str = ""
    taxonomy: tuple[Subtask, ...] = UNICBENCH
    languages: tuple[str, ...] = (DEFAULT_LANGUAGE,)
    per_picture: int = USUAL
    #: The most cases of one sub-task.
    quota: int | None = None
    shapes: tuple[Shape, ...] = USUAL_SHAPES
    longest_side: int = LONGEST_SIDE

    @property
    def wording(self) -> list[object]:
        """All that a picture's stored instructions depend on."""
        identity = self.model.identity if self.model else self.instruction
        return [identity, [asdict(subtask) for subtask in self.taxonomy], self.languages, self.per_picture]


@dataclass
class Proposals:
    """What `propose` has written."""

    folder: Path
    #: False while other shards have yet to finish. The counts are then 0.
    complete: bool = True
    pictures: int = 0
    #: The pictures that have no case, and those of them on which the model failed.
    left_out: int = 0
    failed: int = 0
    #: The number of cases in each sub-task. A case counts once, whatever its languages.
    categories: dict[str, int] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return sum(self.categories.values())


def propose(
    pictures: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: str | Model | None = None,
    *,
    instruction: str | None = None,
    taxonomy: Taxonomy | None = None,
    encoding: str | None = None,
    languages: Sequence[str] = (DEFAULT_LANGUAGE,),
    per_picture: int | None = None,
    quota: int | None = None,
    shapes: Sequence[str] = (),
    longest_side: int = LONGEST_SIDE,
    shard: str = "0/1",
    settings: Mapping[str, object] | None = None,
    progress: bool = True,
) -> Proposals:
    """Have a model propose editing instructions for a folder of pictures, and write a benchmark folder to `out`.

    `model` is named as a judge is. With `instruction` instead, every picture gets that one. `taxonomy` is a list of
    sub-tasks, their descriptions by name, or a file, which has the `encoding` if it is not UTF-8. `quota` is the most
    cases of one sub-task, and `shapes` are those that the editor takes, such as "1:1". Call it again to go on after an
    interruption.
    """
    require_full_install("Proposing", "imagehash")
    if (model is None) == (instruction is None):
        raise InputError("Give either a model that proposes instructions, or one instruction for every picture.")
    if model is None and (taxonomy is not None or per_picture is not None or settings):
        raise InputError("With one instruction no model is asked. Give no taxonomy, number per picture or settings.")

    with stage_bars(progress) as show:
        plan = Plan(
            model=None if model is None else model_named(model, settings, show),
            instruction=clean_text("instruction", instruction or ""),
            taxonomy=_taxonomy(taxonomy, encoding),
            languages=language_codes(languages),
            per_picture=USUAL if per_picture is None else per_picture,
            quota=quota,
            shapes=tuple(map(parse_shape, [shapes] if isinstance(shapes, str) else shapes)) or USUAL_SHAPES,
            longest_side=longest_side,
        )
        return write_proposals(plan, Path(pictures).expanduser(), Path(out).expanduser(), Shard.parse(shard), show)


def _taxonomy(taxonomy: Taxonomy | None, encoding: str | None) -> tuple[Subtask, ...]:
    if isinstance(taxonomy, str | os.PathLike):
        with offering_encoding(ENCODING_EXAMPLE):
            return read_taxonomy(Path(taxonomy).expanduser(), encoding)
    if encoding:
        raise InputError("The encoding is that of a taxonomy's file, and none is named.")
    return UNICBENCH if taxonomy is None else taxonomy_from_outline("The taxonomy", taxonomy)


def write_proposals(
    plan: Plan, folder: Path, out: Path, shard: Shard, progress: Progress, notify: Notify = log_notice
) -> Proposals:
    _check(plan)
    of_earlier_runs = [out.resolve() / name for name in ("source", *WRITES)]
    paths = list_pictures(folder, of_earlier_runs, notify)
    names = [path.relative_to(folder).as_posix() for path in paths]
    settings = [plan.wording, plan.quota, plan.shapes, plan.longest_side, names]
    work = Work(out, "propose", settings, shard, WRITES)
    if plan.model:
        plan = replace(plan, model=work.watching(plan.model))

    with work.journal() as journal:
        proposer = _Proposer(plan, out, journal, shard)
        work.write_results(proposer.results(list(shard.share_of(zip(names, paths, strict=True))), progress))

    with work.joining() as results:
        if results is None:
            return Proposals(out, complete=False)
        return _write_cases(plan, results, out, work.folder)


def _check(plan: Plan) -> None:
    if not FEWEST <= plan.per_picture <= MOST:
        raise RefusalError(f"A picture gets {FEWEST} to {MOST} instructions, not {plan.per_picture}.")
    if (plan.quota is not None and plan.quota < 1) or plan.longest_side < 1:
        raise RefusalError("The quota and the longest side must be above 0.")
    if plan.model is None and not plan.instruction:
        raise RefusalError("The instruction is empty.")
    if plan.model is None and len(plan.languages) > 1:
        raise RefusalError("A given instruction has one language.")


def language_codes(languages: Sequence[str]) -> tuple[str, ...]:
    """Read codes, of which one text may hold several with commas between."""
    words = [languages] if isinstance(languages, str) else languages
    codes = tuple(dict.fromkeys(language_code(code) for word in words for code in word.split(",")))
    if not codes or not all(codes):
        raise RefusalError(f"Languages are short codes such as en or zh, and not: {', '.join(words)}.")
    return codes


class Balance:
    """Chooses the sub-tasks that have the fewest instructions so far."""

    def __init__(self, taxonomy: Sequence[Subtask], quota: int | None) -> None:
        self._taxonomy = taxonomy
        self._quota = quota or math.inf
        self._filled: Counter[str] = Counter()
        self._declined: Counter[str] = Counter()

    def offer(self, count: int) -> list[Subtask]:
        """Choose the sub-tasks for one picture. They count as filled until `give_back` says otherwise."""

        def priority(subtask: Subtask) -> float:
            # A sub-task that fits few pictures is offered more often, but must not crowd the others out.
            return self._filled[subtask.key] + self._declined[subtask.key] / 2

        unfilled = [subtask for subtask in self._taxonomy if self._filled[subtask.key] < self._quota]
        chosen = sorted(unfilled, key=priority)[:count]
        self.take(subtask.key for subtask in chosen)
        return chosen

    def take(self, keys: Iterable[str]) -> None:
        """Count these sub-tasks as filled, such as those that an earlier run offered."""
        self._filled.update(keys)

    def give_back(self, keys: Iterable[str]) -> None:
        """Note the offered sub-tasks that got no instruction."""
        for key in keys:
            self._filled[key] -= 1
            self._declined[key] += 1


def _proposal_form(picture: Medium, subtasks: Sequence[Subtask]) -> Form:
    blanks = []
    for subtask in subtasks:
        demand = f" It must {subtask.description.rstrip('.')}." if subtask.description else ""
        asks = f"Write one instruction for editing this picture. Its kind is: {subtask.name}.{demand}"
        blanks.append(Blank(subtask.key, asks, start=subtask.start))

    opening = "You write test cases for image editing models. Each is one short command in English."
    closing = (
        "Name only things that are really in the picture, so clearly that a person could check the result. "
        "Give an empty text for a kind that does not suit this picture."
    )
    return Form((picture,), opening, tuple(blanks), closing)


def _read_proposals(form: Form, answers: Answers | Failed) -> dict[str, str] | Failed:
    """Return each usable instruction by its sub-task's key. One that repeats an earlier one is dropped."""
    if isinstance(answers, Failed):
        return answers
    if not any(isinstance(answers.get(blank.key), str) for blank in form.blanks):
        return Failed("The reply has none of the sub-tasks that were asked for.")

    instructions: dict[str, str] = {}
    for blank in form.blanks:
        text = sentence(answers.get(blank.key))
        only_starts = text.rstrip(".") == blank.start
        if text and not only_starts and not any(same_words(text, earlier) for earlier in instructions.values()):
            instructions[blank.key] = text
    return instructions


def _translation_form(picture: Medium, instructions: dict[str, str], language: str) -> Form:
    """Instructions are proposed in English and then translated, so that a case is the same in every language."""
    name = language_name(language)
    target = name if name != language else f"the language with the code '{language}'"
    blanks = tuple(Blank(key, f"Translate into {target}: {text}") for key, text in instructions.items())
    return Form((picture,), "These are instructions for editing this picture. Give only their translations.", blanks)


def _read_translations(instructions: dict[str, str], answers: Answers | Failed) -> dict[str, str] | Failed:
    """Return the usable translations. One that only repeats the English is none."""
    if isinstance(answers, Failed):
        return answers

    texts = {key: sentence(answers.get(key)) for key in instructions}
    usable = {key: text for key, text in texts.items() if text and not same_words(text, instructions[key])}
    return usable or Failed(f"The reply has no translation from {language_name(DEFAULT_LANGUAGE)}.")


class _Proposer:
    """Makes one result for each picture of a shard.

    A result has the `picture`'s path. One that was read has its `name` and `likeness`, and then either `instructions`
    by sub-task and language, or the reason why it was `left_out`.
    """

    def __init__(self, plan: Plan, out: Path, journal: Journal, shard: Shard) -> None:
        self._plan = plan
        self._out = out
        self._journal = journal
        self._wording = digest(plan.wording)
        self._seen = SeenPictures()
        self._failures = FailureCount()

        own_quota = math.ceil(plan.quota / shard.count) if plan.quota else None
        self._balance = Balance(plan.taxonomy, own_quota)

    def results(self, pictures: Sequence[tuple[str, Path]], progress: Progress) -> Iterator[Result]:
        done = 0
        for batch in batches(pictures, self._plan.model.batch_size if self._plan.model else 1):
            results: list[Result] = [{"picture": name} for name, _ in batch]
            read = [(result, self._read(path, result)) for result, (_, path) in zip(results, batch, strict=True)]
            sources = [(result, source) for result, source in read if source]

            self._ask([(result, source) for result, source in sources if not self._recall(result, source)])
            for result, source in sources:
                path = self._out / "source" / f"{source.name}.png"
                if result.get("instructions") and not path.exists():
                    write_atomically(path, encode(source.media.load(), "PNG"))

            yield from results
            done += len(batch)
            progress("Proposing", done, len(pictures))

    def _read(self, path: Path, result: Result) -> Source | None:
        try:
            source = make_source(path, self._plan.shapes, self._plan.longest_side)
        except RefusalError as error:
            result["left_out"] = str(error)
            return None

        result |= {"name": source.name, "likeness": source.likeness}
        if twin := self._seen.twin_or_add(result["picture"], source.likeness):
            result["left_out"] = f"It looks the same as {twin}."
            return None
        return source

    def _recall(self, result: Result, source: Source) -> bool:
        """Fill in the result without a model, if that is possible."""
        if self._plan.model is None:
            result["instructions"] = {ONLY_CATEGORY: {self._plan.languages[0]: self._plan.instruction}}
            return True

        stored = self._journal.get(self._key(source))
        if stored:
            self._balance.take(stored["offered"])
            self._accept(result, stored["offered"], stored["instructions"])
        return bool(stored)

    def _ask(self, waiting: Sequence[tuple[Result, Source]]) -> None:
        asked = []
        for result, source in waiting:
            if subtasks := self._balance.offer(self._plan.per_picture):
                asked.append((result, source, _proposal_form(source.media, subtasks)))
            else:
                result["left_out"] = "Every sub-task had reached its quota."
        if not asked:
            return

        assert self._plan.model is not None
        replies = self._plan.model.fill([form for _, _, form in asked])

        for (result, source, form), reply in zip(asked, replies, strict=True):
            offered = [blank.key for blank in form.blanks]
            instructions = self._in_all_languages(source, _read_proposals(form, reply))
            self._failures.note(self._plan.model, instructions)
            if isinstance(instructions, Failed):
                result |= {"left_out": instructions.reason, "failed": True}
                self._balance.give_back(offered)
            else:
                self._journal.put(self._key(source), {"offered": offered, "instructions": instructions})
                self._accept(result, offered, instructions)

    def _accept(self, result: Result, offered: Sequence[str], instructions: Mapping[str, object]) -> None:
        self._balance.give_back(key for key in offered if key not in instructions)
        if instructions:
            result["instructions"] = instructions
        else:
            result["left_out"] = "The model had no usable instruction for it."

    def _in_all_languages(self, source: Source, english: dict[str, str] | Failed) -> dict[str, dict[str, str]] | Failed:
        """Translate the instructions. One that lacks a language is dropped."""
        assert self._plan.model is not None
        if isinstance(english, Failed):
            return english

        by_language = {}
        for language in self._plan.languages:
            texts: dict[str, str] | Failed = english
            if english and language != DEFAULT_LANGUAGE:
                [reply] = self._plan.model.fill([_translation_form(source.media, english, language)])
                texts = _read_translations(english, reply)
            if isinstance(texts, Failed):
                return texts
            by_language[language] = texts

        whole = [key for key in english if all(key in texts for texts in by_language.values())]
        return {key: {language: texts[key] for language, texts in by_language.items()} for key in whole}

    def _key(self, source: Source) -> str:
        return digest([self._wording, source.media.sha256])


def _write_cases(plan: Plan, results: Iterable[Result], out: Path, work_folder: Path) -> Proposals:
    """Write the table of cases. Duplicates and the quota are looked at again, since no shard sees the others."""
    if (out / CASES).exists() and not _mark_of(out / CASES, work_folder).exists():
        raise RefusalError(f"{out / CASES} was edited since it was proposed. Move it away, and run this again.")

    proposals = Proposals(out)
    groups = {subtask.key: subtask.group for subtask in plan.taxonomy}
    seen = SeenPictures()

    with replacing(out / CASES) as table, replacing(out / LEFT_OUT) as left_out:
        for result in results:
            reason = result.get("left_out")
            if not reason and (twin := seen.twin_or_add(result["picture"], result["likeness"])):
                reason = f"It looks the same as {twin}."

            rows = [] if reason else list(_rows_of(result, proposals, plan.quota))
            for row in rows:
                extras = {"group": groups.get(row["category"]), PROPOSED_BY: plan.model.name if plan.model else ""}
                row |= {column: value for column, value in extras.items() if value}
                table.write(json.dumps(row, ensure_ascii=False) + "\n")

            proposals.pictures += 1
            proposals.failed += result.get("failed", False)
            if not rows:
                proposals.left_out += 1
                left_out.write(f"{result['picture']}: {reason or 'Its sub-tasks had reached their quota.'}\n")

        # The hash is noted before the table appears, so that a kill in between cannot make it look edited.
        table.flush()
        _mark_of(Path(table.name), work_folder).touch()
    return proposals


def _rows_of(result: Result, proposals: Proposals, quota: int | None) -> Iterator[dict[str, str]]:
    """Yield a picture's rows that fit the quota, and count them in `proposals`."""
    name = result["name"]
    for number, (category, texts) in enumerate(result["instructions"].items(), 1):
        count = proposals.categories.get(category, 0)
        if quota and count >= quota:
            continue

        proposals.categories[category] = count + 1
        case = {"id": f"{name}-{number}", "category": category, "source": f"source/{name}.png"}
        for language, instruction in texts.items():
            yield case | {"language": language, "instruction": instruction}


def _mark_of(table: Path, work_folder: Path) -> Path:
    """The empty file that shows that a table with just these contents was written here."""
    with table.open("rb") as file:
        return work_folder / f"wrote-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
