"""Going through a folder of pictures, and proposing cases for each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from editrank.cases.languages import DEFAULT_LANGUAGE, language_code
from editrank.cases.rows import ONLY_CATEGORY
from editrank.cases.tables.decoding import Notify, log_notice
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.hub import write_atomically
from editrank.judges.base import Failed, Progress
from editrank.pipeline import proposing
from editrank.pipeline.model import FailureCount, Model
from editrank.pipeline.pictures import USUAL_SHAPES, SeenPictures, Shape, Source, list_pictures, make_source
from editrank.pipeline.proposed_cases import WRITES, Proposals, write_benchmark
from editrank.pipeline.taxonomy import UNICBENCH, Subtask
from editrank.pipeline.work import Journal, Result, Shard, Work, batches

LONGEST_SIDE = 1024


@dataclass(frozen=True)
class Plan:
    """What is proposed. It has a model or one given instruction."""

    model: Model | None
    instruction: str = ""
    taxonomy: tuple[Subtask, ...] = UNICBENCH
    languages: tuple[str, ...] = (DEFAULT_LANGUAGE,)
    per_picture: int = proposing.USUAL
    #: The most cases of one sub-task.
    quota: int | None = None
    shapes: tuple[Shape, ...] = USUAL_SHAPES
    longest_side: int = LONGEST_SIDE

    @property
    def wording(self) -> list[object]:
        """All that a picture's stored instructions depend on."""
        identity = self.model.identity if self.model else self.instruction
        return [identity, [asdict(subtask) for subtask in self.taxonomy], self.languages, self.per_picture]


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
        return write_benchmark(out, work.folder, results, plan.taxonomy, plan.quota, plan.model)


def _check(plan: Plan) -> None:
    if not proposing.FEWEST <= plan.per_picture <= proposing.MOST:
        raise RefusalError(
            f"A picture gets {proposing.FEWEST} to {proposing.MOST} instructions, not {plan.per_picture}."
        )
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
        self._failures = FailureCount(plan.model) if plan.model else None

        own_quota = math.ceil(plan.quota / shard.count) if plan.quota else None
        self._balance = proposing.Balance(plan.taxonomy, own_quota)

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
                    write_atomically(path, source.as_png())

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
                asked.append((result, source, proposing.proposal_form(source.media, subtasks)))
            else:
                result["left_out"] = "Every sub-task had reached its quota."
        if not asked:
            return

        assert self._plan.model is not None
        assert self._failures is not None
        replies = self._plan.model.fill([form for _, _, form in asked])

        for (result, source, form), reply in zip(asked, replies, strict=True):
            offered = [blank.key for blank in form.blanks]
            instructions = self._in_all_languages(source, proposing.read_proposals(form, reply))
            self._failures.note(instructions)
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
                [reply] = self._plan.model.fill([proposing.translation_form(source.media, english, language)])
                texts = proposing.read_translations(english, reply)
            if isinstance(texts, Failed):
                return texts
            by_language[language] = texts

        whole = [key for key in english if all(key in texts for texts in by_language.values())]
        return {key: {language: texts[key] for language, texts in by_language.items()} for key in whole}

    def _key(self, source: Source) -> str:
        return digest([self._wording, source.media.sha256])
