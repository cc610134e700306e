import argparse
import getpass
import os
import sys
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.hub import Progress
from editrank.client import submitting
from editrank.client.archive import StreamedArchive
from editrank.client.site import Site
from editrank.management.base import EditRankCommand, add_outputs_arguments, positive, stage_bars
from editrank.management.printing import table
from editrank.management.upload_report import report_lines
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.report import Report
from leaderboard.models.submissions import DETAILS, Paradigm
from leaderboard.uploads.expected_files import site_limits

#: The flags that describe one model, with their names among the options.
_DETAIL_FLAGS = {
    "--paper": "paper_url",
    "--code": "code_url",
    "--weights": "weights_url",
    "--size": "size",
    "--paradigm": "paradigm",
    "--run-settings": "run_settings",
}


class Command(EditRankCommand):
    help = (
        "Checks outputs, uploads them to a site, and prints their scores. Run it again to go on after an interruption."
    )

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)
        add = parser.add_argument
        add("--site", required=True, metavar="URL", help="its address. The token is EDITRANK_TOKEN, or is asked for")
        add("--name", help="the model's name on the board (default: its folder's)")
        add("--add-to", type=positive, metavar="ENTRY", help="send only what this entry of yours lacks")
        add("--force", action="store_true", help="go on although the files seem meant for other cases")
        add("--no-wait", action="store_true", help="print the link, and do not wait for the judge")
        add = parser.add_argument_group("publishing (without --publish the entry is private)").add_argument
        add("--publish", action="store_true", help="and consent that anyone may see and download the outputs")
        add("--rewritten", type=_yes_or_no, metavar="yes|no", help="were the instructions rewritten?")
        add("--trained-on", type=_yes_or_no, metavar="yes|no", help="was the model trained or tuned on this benchmark?")
        for link in ("paper", "code", "weights"):
            add(f"--{link}", dest=f"{link}_url", metavar="URL")
        add("--size", type=float, metavar="B", help="in billions of parameters")
        add("--paradigm", choices=Paradigm.values)
        add("--run-settings", dest="run_settings", metavar="TEXT", help="such as steps, guidance and seed")

    def run(self, options: dict[str, Any]) -> None:
        given = options | {"settings": options["run_settings"]}
        details = {key: given[key] for key in DETAILS if given[key] is not None}
        if options["publish"] and (options["no_wait"] or not {"rewritten", "trained_on"} <= details.keys()):
            self.fail("--publish needs --rewritten and --trained-on, and cannot go with --no-wait.", status=2)
        site = Site(options["site"], _token(options["site"]))
        if site.get("account/")["must_confirm_email"]:
            raise RefusalError(f"Confirm your email address first: {site.url}/account/")
        with stage_bars() as progress:
            upload = self._upload(site, options, progress)
            entries = [
                site.get(f"entries/{pk}/")
                for pk in submitting.confirm_upload(site, upload, options["name"], self._flags, progress)
            ]
            for entry in entries:
                self._say(f"{entry['model']} is accepted: {entry['url']}")
                if details:
                    site.request("PATCH", f"entries/{entry['id']}/", json=details)
            if not options["no_wait"]:
                entries = [submitting.wait_for_entry(site, entry["id"], progress) for entry in entries]
        if options["publish"]:
            body = details | {"consent": True}
            entries = [site.post(f"entries/{one['id']}/publish/", body) if one["scores"] else one for one in entries]
        self._finish(entries, options)

    def _upload(self, site: Site, options: dict[str, Any], progress: Progress) -> str:
        version, expected = site.expected(options["benchmark"], options["language"], options["add_to"])
        with open_path(options["outputs"], site_limits()) as bundle:
            report = check_bundle(
                bundle, expected, site_limits(), lambda done, total: progress("Checking", done, total)
            )
            self._say("\n".join(report_lines(report)))
            _check_intent(report, options)
            self._warn_of_shared_details(report, options)
            self._told_hints = report.hints
            self._told = {(model.name, len(model.flagged)) for model in report.models}
            parcel = StreamedArchive(bundle, report, expected.kind)
            metadata = {"benchmark": options["benchmark"], "language": expected.language}
            metadata |= {"adds_to": str(options["add_to"])} if options["add_to"] else {}
            metadata["resume_key"] = digest([metadata, version, parcel.digest, options["name"]])
            return submitting.upload_archive(
                site, parcel, metadata | {"filename": f"{report.models[0].name[:100]}.zip"}, progress
            )

    def _warn_of_shared_details(self, report: Report, options: dict[str, Any]) -> None:
        names = list(dict.fromkeys(model.name for model in report.models))
        flags = [flag for flag, key in _DETAIL_FLAGS.items() if options[key] is not None]
        if len(names) > 1 and flags:
            self._say(
                f"Warning: all {len(names)} models ({', '.join(names)}) get the same {', '.join(flags)}. "
                "To give each its own, submit one model's folder at a time, or change them on each entry's page."
            )

    def _flags(self, report: dict[str, Any]) -> None:
        """The site also knows the sources and other people's entries."""
        for hint in report["hints"]:
            if hint not in self._told_hints:
                self._say(f"Warning: {hint}")
        for model in report["models"]:
            if (model["name"], len(model["warnings"])) not in self._told and (found := model["warnings"]):
                self._say(f"The site flags {len(found)} of {model['name']}'s outputs, and judges them all the same:")
                self._say("\n".join(f"  {one['path']} {one['reason']}" for one in found[:10]))

    def _say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)

    def _finish(self, entries: list[dict[str, Any]], options: dict[str, Any]) -> None:
        stopped = [entry for entry in entries if entry["state"] in ("failed", "cancelled")]
        if options["json"]:
            self.print_json({"ok": not stopped, "entries": entries})
        else:
            self.stdout.write("\n\n".join("\n".join(_entry_lines(entry)) for entry in entries))
        if stopped:
            self.fail(f"The judging has stopped ({stopped[0]['state']}). Take it up again at {stopped[0]['url']}")


def _check_intent(report: Report, options: dict[str, Any]) -> None:
    if report.hints and not options["force"]:
        raise RefusalError(f"Nothing was sent. {report.hints[0]} If the files are right as they are, add --force.")
    if options["name"] and len({model.name for model in report.models}) > 1:
        raise RefusalError("--name is for one model, and these are several. Give one model's folder.")


def _entry_lines(entry: dict[str, Any]) -> Iterator[str]:
    board, scores, position = entry["board"], entry["scores"], entry["position"]
    scale, dimensions = board["protocol"]["total_scale"], board["protocol"]["dimensions"]
    yield (
        f"{board['benchmark']} v{board['version']} ({board['language']}), judged by {board['judge']} "
        f"{board['fingerprint'][:12]}, scale {scale['low']} to {scale['high']}"
    )
    if scores:
        rows = [[entry["model"], "Outputs", "Overall", *(one["name"] for one in dimensions)]]
        for name, row in [("All", scores), *scores["categories"].items()]:
            values = [row["overall"], *(row["dimensions"].get(one["key"]) for one in dimensions)]
            rows.append(
                [name, f"{row['judged']}/{row['cases']}", *("-" if one is None else f"{one:.2f}" for one in values)]
            )
        yield table(rows)
        rank = " to ".join(dict.fromkeys(str(position[key]) for key in ("rank_best", "rank_worst")))
        yield f"{'Rank' if position['ranked'] else 'It would rank'} {rank} of {position['of']}."
    if entry["state"] == "incomplete":
        yield f"It lacks outputs for new cases. Send them with --add-to {entry['id']}."
    yield f"The entry is {entry['visibility']}: {entry['url']}"


def _token(site: str) -> str:
    if token := os.environ.get("EDITRANK_TOKEN", "").strip():
        return token
    if sys.stdin and sys.stdin.isatty():
        return getpass.getpass(f"Token (make one at {site.rstrip('/')}/account/): ").strip()
    raise RefusalError(f"Set EDITRANK_TOKEN to a token from {site.rstrip('/')}/account/.")


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no"):
        raise argparse.ArgumentTypeError("must be yes or no")
    return text.lower() == "yes"
