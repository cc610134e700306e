"""Finds the `EDITRANK_*` variables that are set and have no effect, so that the user can be told."""

import difflib
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points

from editrank.judges.base import JudgeKind, JudgeUnavailableError, Options
from editrank.judges.prompts.script import known_scripts

logger = logging.getLogger(__name__)

#: These name no judge, so a user may expect them to apply to any.
_FOR_ANY_JUDGE = "BATCH_SIZE DEVICE DTYPE FEATURE_CACHE_MB FEATURE_DISK_MB QUANTISATION READOUT"
_FOR_ONE_JUDGE = """
    EDITREWARD_BASE EDITREWARD_CHECKPOINT EDITREWARD_PROMPTS EDITREWARD_QWEN_BASE EDITREWARD_QWEN_CHECKPOINT
    EDITSCORE_4B_ADAPTER EDITSCORE_8B_ADAPTER EDITSCORE_PROMPT LITE_DINO LITE_SIGLIP
    SMOLVLM_BASE UNIEDITBENCH_4B_BASE UNIEDITBENCH_8B_BASE UNIEDITBENCH_ADAPTERS
    UNIEDITBENCH_ADAPT_VISION UNIEDITBENCH_MAX_BLOCKS UNIEDITBENCH_PROMPT UNIEDITBENCH_SLOTS
"""
_FOR_SITE_AND_COMMANDS = """
    DAILY_CALLS DAILY_ENTRIES DATA DEBUG EDITOR_KEY EMAIL_CHECK GITHUB_CLIENT_ID GITHUB_SECRET HOSTS HSTS_SUBDOMAINS
    JUDGE JUDGE_TOKEN LEASE_SECONDS LOG_FORMAT LOG_REQUESTS MAIL_FROM MAIL_URL MAX_UPLOAD_MB METRICS_TOKEN OPEN_HOSTING
    PROXIES RETENTION_DAYS S3_BUCKET S3_URL SECRET_KEY STARTER STORAGE_GB TOKEN UNCHANGED_ROW URL WORKER_JUDGES
    WORKER_TOKEN
"""
#: These follow the prefix of an endpoint, or of a paper's judge.
_FOR_A_SERVER = """
    ACCEPT_ADDRESS CAP_DOLLARS CAP_TOKENS CHECK_DRIFT CONCURRENCY KEY MAX_BLOCKS MAX_TOKENS MODEL PRICE_IN
    PRICE_OUT REASONING_EFFORT REVISION TIMEOUT URL VIDEO
"""
_FOR_AN_ENDPOINT = f"{_FOR_A_SERVER} PROMPT READOUT"
#: The variable that sets up an endpoint. The groups are its prefix, and the label in that.
ENDPOINT_MODEL = re.compile(r"(EDITRANK_ENDPOINT_(?:([A-Z0-9]{1,40})_)?)MODEL")


def unknown_variables(values: Mapping[str, str]) -> list[str]:
    """Return a sentence about each of our variables that nothing reads, such as a misspelt one."""
    known = _known_names(values)

    sentences = []
    for variable in sorted(values):
        if variable in known or not variable.startswith("EDITRANK_"):
            continue

        # All names start alike, which must not count as a likeness.
        similar = difflib.get_close_matches(_short(variable), [_short(name) for name in known], n=1, cutoff=0.75)
        if _is_setting_of_an_endpoint(variable):
            sentences.append(f"{variable} has no effect: it needs a MODEL, and an endpoint's name must be one word.")
        elif similar:
            sentences.append(f"{variable} is no setting, and has no effect. The nearest is EDITRANK_{similar[0]}.")
        elif not _has_plugins():  # a plugin may have variables of its own
            sentences.append(f"{variable} is no setting, and has no effect.")
    return sentences


def unused_variables(name: str, kind: JudgeKind, options: Options, given: Collection[str] = ()) -> list[str]:
    """Return a sentence about each variable that seems meant for this judge, and that it does not read.

    `given` names the variables that were set for this judge alone.
    """
    watched = _WatchedValues(options.values)
    try:
        kind.make(replace(options, values=watched))
    except JudgeUnavailableError:  # loading the judge will say why
        return []

    meant_for_it = {*given, *_named("EDITRANK_", _FOR_ANY_JUDGE)}
    if name == "paper-gemini":  # Its user may have asked for `paper`, which stands for it.
        not_set = [word for word in _FOR_A_SERVER.split() if f"EDITRANK_PAPER_GEMINI_{word}" not in options.values]
        meant_for_it |= {f"EDITRANK_PAPER_{word}" for word in not_set}
    unused = meant_for_it.intersection(options.values) - watched.read_names
    return [f"The judge {name} does not use {variable}, so it has no effect." for variable in sorted(unused)]


def warn_of_unknown(values: Mapping[str, str]) -> None:
    for sentence in unknown_variables(values):
        _warn_once(sentence)


def warn_of_unused(name: str, kind: JudgeKind, options: Options, given: Collection[str] = ()) -> None:
    """Log what `unused_variables` finds, and the unknown variables too."""
    warn_of_unknown(options.values)
    for sentence in unused_variables(name, kind, options, given):
        _warn_once(sentence)


@cache
def _warn_once(sentence: str) -> None:
    logger.warning("%s", sentence)


def _known_names(values: Mapping[str, str]) -> set[str]:
    known = _named("EDITRANK_", f"{_FOR_ANY_JUDGE} {_FOR_ONE_JUDGE} {_FOR_SITE_AND_COMMANDS}")
    known |= {script.file.variable for script in known_scripts().values()}
    known |= _named("EDITRANK_PAPER_", _FOR_A_SERVER)
    known |= _named("EDITRANK_PAPER_QWEN_", _FOR_A_SERVER)
    known |= _named("EDITRANK_PAPER_GEMINI_", _FOR_A_SERVER)
    known |= _named("EDITRANK_ENDPOINT_", "MODEL URL KEY")  # the judge `paper` may take this address and key

    for variable in values:
        if match := ENDPOINT_MODEL.fullmatch(variable):
            known |= _named(match[1], _FOR_AN_ENDPOINT)
    return known


def _is_setting_of_an_endpoint(variable: str) -> bool:
    endings = tuple(_named("_", _FOR_AN_ENDPOINT))
    return variable.startswith("EDITRANK_ENDPOINT_") and variable.endswith(endings)


def _named(prefix: str, words: str) -> set[str]:
    return {prefix + word for word in words.split()}


def _short(variable: str) -> str:
    return variable.removeprefix("EDITRANK_")


@cache
def _has_plugins() -> bool:
    return any(group.startswith("editrank.") for group in entry_points().groups)


class _WatchedValues(Mapping[str, str]):
    """Variables that note which of them are looked up."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self.read_names: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self.read_names.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
