"""Add to a check's report what `run` has recorded: which folders are runs of one model, and what its host refused."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from editrank.outputs import attempts, run_record
from editrank.outputs.bundles import Bundle, normalise_path
from editrank.outputs.paths import is_hidden
from editrank.outputs.report import Expected, ModelReport, Report

#: The name that `run` gives to the folder of each run but the first.
FURTHER_RUN = re.compile(r"(?P<model>.+)@seed(?P<seed>-?\d{1,20})")


def is_record_file(path: str) -> bool:
    """Tell whether a file is one of those that `run` keeps beside a model's outputs."""
    return PurePosixPath(path).name in (run_record.FILE_NAME, attempts.FILE_NAME, ".lock")


def note_runs(bundle: Bundle, report: Report) -> None:
    """Give each folder its seed, and each further run its model. Say which records cannot be used."""
    names = {model.name for model in report.models}
    for model in report.models:
        record = run_record.find_record(bundle, model)
        named = FURTHER_RUN.fullmatch(model.name)
        if record:
            model.seed = record.seed
            model.seeded = record.seeded
            if record.run_of:  # A model's folders may have been renamed since.
                model.run_of = named["model"] if named else normalise_path(record.run_of)
        elif named and named["model"] in names:
            model.run_of = named["model"]
            model.seed = int(named["seed"])

        attempts_file = run_record.find_beside_outputs(bundle, model, attempts.FILE_NAME)
        if attempts_file and not record:
            report.notices.append(
                f"The {run_record.FILE_NAME} beside {attempts_file.path} is damaged or gone, "
                f"so the times, costs and refusals of {model.name} are not known."
            )
    report.notices += runs_without_outputs(bundle, report)


def refused_runs(bundle: Bundle, report: Report, expected: Expected) -> list[ModelReport]:
    """The runs that have only refusals or errors for these cases. To leave one out would raise its model's mean."""
    folders = _folders_in(report)
    targets = [target for target in expected.targets if target not in expected.settled]

    runs = []
    for member in bundle.members:
        path = PurePosixPath(member.path)
        if path.name == attempts.FILE_NAME and path.parent not in folders and not is_hidden(member.path):
            name = path.parent.name or bundle.name
            run = ModelReport(name, missing=list(targets), language=expected.language, record_path=member.path)
            if attempts.find_facts(bundle, run):
                runs.append(run)
    return runs


def _folders_in(report: Report) -> set[PurePosixPath]:
    """The folders above every file that the report speaks of."""
    paths = [match.path for model in report.models for match in model.matched]
    paths += [model.record_path for model in report.models]
    paths += [problem.path for problem in report.all_problems()]
    return {folder for path in paths for folder in PurePosixPath(path).parents}


def runs_without_outputs(bundle: Bundle, report: Report) -> list[str]:
    """A sentence for each run that has a record and is not in the report, such as one that was stopped at once."""
    folders = _folders_in(report)

    sentences = []
    for member in bundle.members:
        path = PurePosixPath(member.path)
        is_of_a_run = path.name == attempts.FILE_NAME or FURTHER_RUN.fullmatch(path.parent.name)
        if is_record_file(member.path) and is_of_a_run and path.parent not in folders:
            sentences.append(f"The run in {path.parent} has no output for these cases, and is left out.")
    return list(dict.fromkeys(sentences))


def note_causes(bundle: Bundle, report: Report) -> None:
    """Say why outputs are missing, and how many of the others their run's record does not account for."""
    for model in report.models:
        facts = attempts.find_facts(bundle, model)
        model.causes = {case: known.cause for case, known in facts.items() if known.cause}

        accounted_for = {case for case, known in facts.items() if known.cause or known.seconds is not None}
        accounted_for |= {target.case for target in [*model.missing, *model.unreadable]}
        unknown = {match.target.case for match in model.matched} - accounted_for
        attempts_file = run_record.find_beside_outputs(bundle, model, attempts.FILE_NAME)
        if unknown and attempts_file and run_record.find_record(bundle, model):
            report.notices.append(
                f"{attempts_file.path} does not account for {len(unknown):,} of the cases of {model.name}, so those "
                "have no time. Their outputs were added or changed after the run, or that file is damaged."
            )


def first_runs(report: Report) -> Report:
    """The report with only the first run of each model, under the model's name, and a notice where that drops any."""
    models = []
    notices = list(report.notices)
    for first, *others in report.runs_by_model():
        models.append(replace(first, name=first.model_name, run_of=""))
        if others:
            left_out = ", ".join(run.name for run in others)
            notices.append(f"Only the first run of {first.model_name} is taken. These are left out: {left_out}.")
    return replace(report, models=models, notices=notices)


def rename(runs: list[ModelReport], name: str) -> None:
    """Give a model, with all of its runs, another name."""
    for run in runs:
        run.name = f"{name}@seed{run.seed}" if run.run_of else name
        run.run_of = name if run.run_of else ""
        run.unreadable_folder = ""
