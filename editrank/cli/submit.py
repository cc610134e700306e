"""`editrank submit` uploads outputs to a site, and waits for their scores."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, SupportsFloat

from editrank.cli.command import Command, add_outputs_arguments, check_name_flag, positive, read_token
from editrank.cli.printing import fail, headline_first, print_json, report_lines, say, score_cell, show, table
from editrank.client.details import (
    DETAILS,
    PARADIGMS,
    PER_EDIT_DETAILS,
    SINGLE_LINE_DETAILS,
    billions,
    check_tries,
    clean_single_line,
)
from editrank.client.recorded import time_and_cost_in_words
from editrank.client.site import Site
from editrank.client.submitting import Submission
from editrank.errors import RefusalError
from editrank.outputs.report import Report

#: The flags that describe one model, with their names among the options.
_DETAIL_FLAGS = {
    "--organisation": "organisation",
    "--label": "label",
    "--tries": "tries",
    "--judge-picked": "judge_picked",
    "--paper": "paper_url",
    "--code": "code_url",
    "--weights": "weights_url",
    "--size": "size",
    "--paradigm": "paradigm",
    "--run-settings": "run_settings",
    "--seconds": "seconds",
    "--cost": "cost",
    "--hardware": "hardware",
}
#: As a time or a cost, it declares none, whatever the run has recorded.
_NONE = "none"


class Submit(Command):
    help = (
        "Checks outputs, uploads them to a site, and prints their scores. Run it again to go on after an interruption."
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_outputs_arguments(parser)
        add = parser.add_argument
        add("--site", required=True, metavar="URL", help="its address. The token is EDITRANK_TOKEN, or is asked for")
        add("--name", help="the model's name on the board (default: its folder's)")
        add("--label", metavar="TEXT", help="the revision or checkpoint, such as v2 or 'step 2000'")
        add("--organisation", metavar="NAME", help="the lab or company behind the model")
        add("--add-to", type=positive, metavar="ENTRY", help="send only what this entry of yours lacks")
        add("--force", action="store_true", help="go on although the files seem meant for other cases")
        add("--no-wait", action="store_true", help="print the link, and do not wait for the judge")
        add = parser.add_argument_group("publishing (without --publish the entry is private)").add_argument
        add("--publish", action="store_true", help="and consent that anyone may see and download the outputs")
        add("--rewritten", type=_yes_or_no, metavar="yes|no", help="were the instructions rewritten?")
        add("--trained-on", type=_yes_or_no, metavar="yes|no", help="was the model trained or tuned on this benchmark?")
        add("--tries", type=int, metavar="N", help="how many outputs were tried for each case? 1 if you kept the first")
        add("--judge-picked", type=_yes_or_no, metavar="yes|no", help="did a judge or a metric choose among them?")
        for link in ("paper", "code", "weights"):
            add(f"--{link}", dest=f"{link}_url", metavar="URL")
        add(
            "--size",
            type=partial(_number, billions),
            metavar="B",
            help="in billions of parameters, or with a unit, as in 860M",
        )
        add("--paradigm", choices=PARADIGMS)
        add("--run-settings", metavar="TEXT", help="default: those that `editrank run` recorded")
        for key, meaning in {"seconds": "the median time for an edit", "cost": "US dollars for an edit"}.items():
            read = partial(_number_or_none, PER_EDIT_DETAILS[key])
            add(f"--{key}", type=read, metavar="N|none", help=f"{meaning} (default: what `editrank run` recorded)")
        add("--hardware", metavar="TEXT", help="what the model ran on, such as 'one H100'")

    def run(self, options: dict[str, Any]) -> None:
        details = _entry_details(options)
        has_declarations = "rewritten" in details and "trained_on" in details
        if options["publish"] and (options["no_wait"] or not has_declarations):
            fail("--publish needs --rewritten and --trained-on, and cannot go with --no-wait.", status=2)
        if options["name"] and options["add_to"]:
            fail("--name cannot go with --add-to, since that entry keeps its model's name.", status=2)

        site = Site(options["site"], read_token(options["site"]))
        submission = Submission(
            site, options["benchmark"], options["language"], options["name"], details, options["add_to"]
        )
        entries = submission.send(options["outputs"], partial(_review, options), say, wait=not options["no_wait"])

        if options["publish"]:
            entries = [_publish_if_scored(site, entry, details) for entry in entries]
        _finish(entries, options)


def _review(options: dict[str, Any], report: Report) -> None:
    """Print the check's report, and stop before anything is sent if the files look like a mistake."""
    say("\n".join(report_lines(report)))
    if report.hints and not options["force"]:
        raise RefusalError(f"Nothing was sent. {report.hints[0]} If the files are right as they are, add --force.")
    if not options["add_to"]:
        check_name_flag(report, options["name"])

    names = list(dict.fromkeys(model.name for model in report.models))
    flags = [flag for flag, key in _DETAIL_FLAGS.items() if options[key] is not None]
    if len(names) > 1 and flags:
        say(
            f"Warning: all {len(names)} models ({', '.join(names)}) get the same {', '.join(flags)}. "
            "To give each its own, submit one model's folder at a time, or change them on each entry's page."
        )


def _finish(entries: list[dict[str, Any]], options: dict[str, Any]) -> None:
    stopped = [entry for entry in entries if entry["state"] in ("failed", "cancelled")]
    unpublished = [entry for entry in entries if options["publish"] and not entry["scores"]]
    if options["json"]:
        print_json({"ok": not stopped and not unpublished, "entries": entries})
    else:
        paragraphs = ["\n".join(_entry_lines(entry)) for entry in entries]
        show("\n\n".join(paragraphs))
    if stopped:
        fail(f"The judging has stopped ({stopped[0]['state']}). Restart it at {stopped[0]['url']}")
    if unpublished:
        fail(f"{unpublished[0]['model']} was not published, since it has no scores yet.")


def _entry_details(options: dict[str, Any]) -> dict[str, Any]:
    """The details that were given as flags, under their names in the API."""
    values = options | {"settings": options["run_settings"]}  # --settings is one of Django's flags
    details = {key: values[key] for key in DETAILS if values[key] is not None}
    for key in PER_EDIT_DETAILS:
        if details.get(key) == _NONE:
            details[key] = None

    # The site would refuse these too, but only after the upload.
    check_tries(details)
    for key, most in SINGLE_LINE_DETAILS.items():
        if key in details:
            details[key] = clean_single_line(details[key], key)
            if len(details[key]) > most:
                raise RefusalError(f"--{key} can have at most {most} characters.")
    return details


def _publish_if_scored(site: Site, entry: dict[str, Any], details: dict[str, Any]) -> dict[str, Any]:
    if not entry["scores"]:
        return entry
    return dict(site.post(f"entries/{entry['id']}/publish/", details | {"consent": True}))


def _entry_lines(entry: dict[str, Any]) -> Iterator[str]:
    """An entry from the API, as lines for the terminal."""
    board = entry["board"]
    scale = board["protocol"]["total_scale"]
    yield (
        f"{board['benchmark']} v{board['version']} ({board['language']}), AI judge: {board['judge']} "
        f"(fingerprint {board['fingerprint'][:12]}), scores from {scale['low']} to {scale['high']}"
    )

    if entry["scores"]:
        yield _scores_table(entry)
    if position := entry.get("headline_position"):
        yield _rank_sentence(position, board["headline"])
    details = entry["details"] or {}
    if per_edit := time_and_cost_in_words(details.get("seconds"), details.get("cost")):
        yield f"It declares {per_edit} for an edit."
    if entry["state"] == "incomplete":
        yield f"It needs outputs for new cases. Send them with --add-to {entry['id']}."
    elif missing := entry.get("hidden_missing"):
        yield f"It lacks outputs for {missing} of the hidden cases. Send them with --add-to {entry['id']}."
    if entry.get("overlap_mark"):
        yield "It is marked, since most of its edited outputs match those of earlier entries. Its page says which."
    yield f"The entry is {entry['visibility']}: {entry['url']}"


def _scores_table(entry: dict[str, Any]) -> str:
    """The score that the board ranks by comes first."""
    dimensions = entry["board"]["protocol"]["dimensions"]
    total_keys = headline_first(entry["board"]["headline"])
    labels = [key.capitalize() for key in total_keys] + [dimension["name"] for dimension in dimensions]
    rows = [[entry["model"], "Outputs", *labels]]

    for name, totals in [("All", entry["scores"]), *entry["scores"]["categories"].items()]:
        scores = [totals.get(key) for key in total_keys]
        scores += [totals["dimensions"].get(dimension["key"]) for dimension in dimensions]
        rows.append([name, f"{totals['judged']}/{totals['cases']}", *map(score_cell, scores)])
    return table(rows)


def _rank_sentence(position: dict[str, Any], headline: str) -> str:
    best = position["rank_best"]
    worst = position["rank_worst"]
    spread = "" if best == worst else f" (could be anywhere from {best} to {worst})"

    opening = "Position" if position["ranked"] else "It would take position"
    metric = headline if headline == "accuracy" else f"{headline} score"
    return f"{opening} {position['rank']} of {position['of']} by {metric}{spread}."


def _number(read: Callable[[str], SupportsFloat], text: str) -> float:
    try:
        return float(read(text))
    except RefusalError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _number_or_none(read: Callable[[str], float], text: str) -> float | str:
    return _NONE if text.lower() == _NONE else _number(read, text)


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no"):
        raise argparse.ArgumentTypeError("must be yes or no")
    return text.lower() == "yes"
