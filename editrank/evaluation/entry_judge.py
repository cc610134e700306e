"""Setting up on this machine the judge that scored an entry on a site.

The site's description of its judge gives the settings that change a score. A server's address and key, and any path,
are always the user's own. So a site cannot send a key anywhere, and its own address stays private.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from editrank import judges
from editrank.client.entries import EntryJudge
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import LocalJudge, LocalModel, judge_options
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.endpoint import GOOGLE, OPENAI, EndpointSpec
from editrank.judges.matching import differences
from editrank.judges.variables import warn_of_unused

_ENDPOINT_NAME = re.compile(r"endpoint(-[a-z0-9]{1,40})?")


def is_built_in(name: str) -> bool:
    """Whether every installation has this judge, or can set it up with variables."""
    return name in judges.built_in_judges() or bool(_ENDPOINT_NAME.fullmatch(name))


def server_prefix(name: str) -> str:
    """What the variables of a hosted judge start with. It is empty for a plugin's, which has its own."""
    return f"EDITRANK_{name.upper().replace('-', '_')}_" if is_built_in(name) else ""


def judge_like(theirs: EntryJudge) -> Judge:
    """The site's judge, as nearly as this release can make it. A variable that the user has set stays as it is."""
    name = theirs.name
    options = judge_options({})
    users_own = set(options.values)
    if _ENDPOINT_NAME.fullmatch(name):
        options = replace(options, values={f"{server_prefix(name)}MODEL": theirs.model, **options.values})

    try:
        kind = judges.get_judge(name, options)
    except JudgeUnavailableError as error:
        raise JudgeUnavailableError(f"{error} Get it from the site's admin, or name another with --judge.") from error
    judges.check_installed(name, kind, theirs.protocol)

    # A setting is taken only if it brings the judge nearer, so none needs to know which judges read it.
    for variable, value in _possible_settings(theirs):
        if value and variable not in users_own:
            changed = replace(options, values={**options.values, variable: str(value)})
            if _distance(theirs, changed) < _distance(theirs, options):
                options = changed

    judges.check_serves(name, theirs.protocol, options)
    kind = judges.get_judge(name, options)
    warn_of_unused(name, kind, options)

    spec = kind.make(options)
    if isinstance(spec, EndpointSpec):
        # A repeat adds to no earlier scores. If the judge has drifted, it is there to show that.
        spec = replace(spec, check_drift=False)
    return LocalJudge(LocalModel(name, kind, spec), theirs.protocol)


def check_has_server(judge: Judge) -> None:
    """Refuse a hosted judge for which the user has given neither an address nor a key, and say what to set."""
    spec = judge.spec
    if isinstance(spec, EndpointSpec) and not spec.key and spec.url in (OPENAI, GOOGLE):
        raise JudgeUnavailableError(
            f"The judge is a hosted model, {judge.facts.model}. Set {spec.prefix}KEY to your key for it, and "
            f"{spec.prefix}URL to its server's address unless that is {spec.url}."
        )


def how_it_differs(description: Mapping[str, Any], theirs: EntryJudge) -> list[str]:
    """A sentence for each part in which a judge's description is not that of the site's."""
    as_stored = json.loads(json.dumps(description))  # with lists for tuples
    return [sentence.strip() for sentence in differences(as_stored, theirs.description)]


def _distance(theirs: EntryJudge, options: Options) -> float:
    """In how many parts the judge differs from the site's under these options. It is infinite if they make none."""
    try:
        kind = judges.get_judge(theirs.name, options)
        if not kind.serves(theirs.protocol):
            return float("inf")
        description = judges.describe(theirs.name, kind.make(options), theirs.protocol)
    except JudgeUnavailableError:
        return float("inf")
    return len(how_it_differs(description, theirs))


def _possible_settings(theirs: EntryJudge) -> Iterator[tuple[str, object]]:
    """Variables with the values that the site may have given them."""

    def stated(*keys: str) -> object:
        value: Any = theirs.description
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    if prefix := server_prefix(theirs.name) if theirs.model else "":
        yield f"{prefix}MODEL", theirs.model
        for prompt in ("unieditbench", "authors", "authors-qwen"):
            yield f"{prefix}PROMPT", prompt
        yield f"{prefix}READOUT", stated("readout")
        yield f"{prefix}REVISION", stated("revision")
        yield f"{prefix}REASONING_EFFORT", stated("reasoning_effort")
        yield f"{prefix}MAX_BLOCKS", stated("sizing", "most")
        yield f"{prefix}MAX_TOKENS", stated("request", "parameters", "max_tokens")
        yield f"{prefix}VIDEO", "whole" if stated("video") == "whole" else "stills"
    else:
        yield "EDITRANK_READOUT", stated("readout")
        yield "EDITRANK_DTYPE", stated("dtype")
        yield "EDITRANK_QUANTISATION", stated("quantisation")
    yield "EDITRANK_UNIEDITBENCH_SLOTS", stated("prompt", "slots")
