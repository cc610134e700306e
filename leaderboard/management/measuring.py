"""The options with which the measuring commands choose a protocol, or a board's judge with its own wording."""

from typing import Any

from django.core.management.base import CommandParser

from benchmarks.services.versions import choose_language, latest_version
from editrank.errors import RefusalError
from editrank.judges import usual_protocol
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.services.judges import default_judge_name, known_judges, register_judge
from leaderboard.uploads.local_scoring import choose_judge


def add_protocol_arguments(parser: CommandParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--protocol", metavar="P", help=f"the protocol to judge under (default: {DEFAULT_PROTOCOL}, or the judge's own)"
    )
    either.add_argument(
        "--benchmark", metavar="S", help="take the protocol, and any reworded prompts, from this benchmark's board"
    )
    parser.add_argument("--language", metavar="L", help="with --benchmark: the board's language (default: en)")


def chosen_protocol(options: dict[str, Any]) -> Protocol:
    """The protocol that the options name, in its standard wording."""
    if options["benchmark"]:
        return latest_version(options["benchmark"]).protocol
    if options["language"]:
        raise RefusalError("--language chooses among a benchmark's boards, so it needs --benchmark.")
    if options["protocol"]:
        return get_protocol(options["protocol"])

    # The name may also be that of a column of ready scores.
    kind = known_judges().get(options.get("judge") or "")
    return usual_protocol(kind) if kind else get_protocol(DEFAULT_PROTOCOL)


def chosen_judge(options: dict[str, Any], name: str | None) -> Judge:
    """The stored judge called `name` under the options' protocol. A judge that does not serve it is refused.

    With --benchmark, the judge has the wording that it has on that board. Without a name, it is the board's judge,
    or else the protocol's default.
    """
    if options["benchmark"]:
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        return choose_judge(version, language, name)

    protocol = chosen_protocol(options)
    return register_judge(name or default_judge_name(protocol), protocol)
