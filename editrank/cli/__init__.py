"""The `editrank` command: Django's management commands under the project's name."""

import io
import os
import select
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands

from editrank.folders import data_folder_path

_STORE_NOTHING = ("propose", "rank_votes", "run", "serve_judge", "submit", "validate", "verify")
USAGE = """\
usage: editrank COMMAND [options]

  serve              run the site, its workers and the sweep
  doctor             check this machine: GPU, weights, endpoint, database and mail
  import_benchmark   import a known benchmark or a folder of cases, and open its boards
  remove_benchmark   remove one for good, with its boards, entries and files
  add_baselines      publish the outputs of many models at once, as run by the organiser
  add_user           make a user and print a token, for a script
  export_board       write a board as static pages, such as for GitHub Pages
  propose            make a benchmark folder from plain pictures
  run                make a model's outputs for a benchmark
  validate           check an archive or folder of outputs against a benchmark
  score              judge an archive or folder of outputs and print the scores
  submit             check outputs, upload them to a site, and print their scores
  verify             check edits with a model, and keep the real ones as training data
  serve_judge        offer one judge over HTTP, such as for a training run's reward
  rank_votes         rank the models in a table of pairwise votes
  agreement          measure how far a judge agrees with ratings
  check_judge        check a judge's readout, run the probes on it, and time it
  distill            train a student judge from a teacher's scores, or a verifier
  report_card        print what has been measured of a judge
  backup, restore    copy a running site into a folder, and fill an empty site from one
  worker             run one more worker, on any machine

`editrank COMMAND --help` explains one; `editrank help` lists Django's own as well.
"""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.project.settings")
    # Torch's threads otherwise spin while they wait, which slows a judge several times over on shared cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a model's name may hold letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        if not _reader_has_left():
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        sys.exit(1)


def _run(arguments: list[str]) -> None:
    if arguments in (["-h"], ["--help"]):
        sys.stdout.write(USAGE)
        return
    try:
        with _django_for(arguments[0] if arguments else ""):
            if not arguments or arguments[0] not in {*get_commands(), "help"}:
                sys.stderr.write(USAGE)
                sys.exit(2)
            execute_from_command_line(["editrank", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


@contextmanager
def _django_for(command: str) -> Iterator[None]:
    """Set Django up. Its settings make a data folder, so a command that stores nothing gets a temporary one."""
    if command not in _STORE_NOTHING or data_folder_path().is_dir():
        django.setup()
        yield
        return

    with tempfile.TemporaryDirectory(prefix="editrank-") as scratch:
        # The variable is put back, so that the library keeps its downloads in the user's cache and not in here.
        configured = os.environ.get("EDITRANK_DATA", "")
        os.environ["EDITRANK_DATA"] = scratch
        django.setup()
        os.environ["EDITRANK_DATA"] = configured
        yield


def _reader_has_left() -> bool:
    """Whether the program that reads our output has closed it, as `head` does. Any other broken pipe is a fault."""
    watcher = select.poll()
    watcher.register(sys.stdout, select.POLLERR)
    return bool(watcher.poll(0))
