"""Finding the cases that `run` made of a folder of photographs again, from the records among its outputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from editrank.cases.benchmark import Benchmark
from editrank.cases.folder import listed
from editrank.cases.layout import RUN_FILE
from editrank.errors import RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS
from editrank.outputs.run_record import RunRecord


def photograph_runs(outputs: str | Path | Sequence[str | Path]) -> dict[str, RunRecord]:
    """The records of the runs on photographs in one or several folders or archives, by the run's folder."""
    paths = [outputs] if isinstance(outputs, str | Path) else outputs

    records = {}
    for path in filter(Path.exists, map(Path, paths)):
        with open_path(path, LOCAL_LIMITS) as bundle:
            for member in bundle.members:
                if PurePosixPath(member.path).name != RUN_FILE:
                    continue
                try:
                    with member.open() as file:
                        record = RunRecord.read(file, member.path)
                except RefusalError:
                    continue  # Other tools write files of this name too.
                if record.photographs:
                    records[PurePosixPath(member.path).parent.name or bundle.name] = record
    return records


def shared_instructions(runs: Mapping[str, RunRecord]) -> list[str]:
    """The instructions that all of the runs were given. Runs that had different ones are refused."""
    if not runs:
        return []

    (first_name, first), *others = runs.items()
    for name, record in others:
        if set(record.instructions) != set(first.instructions):
            raise RefusalError(
                f"{first_name} was run with {_in_words(first.instructions)}, and {name} with "
                f"{_in_words(record.instructions)}. Run them with the same, or choose with --instruction."
            )
    return first.instructions


def _in_words(instructions: Sequence[str]) -> str:
    return " and ".join(f"'{text}'" for text in instructions) or "the instructions in text files"


def check_same_cases(runs: Mapping[str, RunRecord], benchmark: Benchmark) -> None:
    """Refuse a case that a run was never given, or was given otherwise. Its score would not be the model's doing."""
    digests = benchmark.photograph_digests()
    names = [case.name for case in benchmark]

    for run_name, record in runs.items():
        if changed := [name for name in names if record.photographs.get(name, digests[name]) != digests[name]]:
            raise RefusalError(
                f"Since {run_name} was run, the photograph or the instruction of these cases has changed: "
                f"{listed(changed)}. Put back what it was given, or run it again with --overwrite."
            )
        if added := [name for name in names if name not in record.photographs]:
            raise RefusalError(
                f"{run_name} was run without these cases: {listed(added)}. "
                "Take the new photographs or instructions away, or run it again with them, which keeps its outputs."
            )
