"""`editrank report_card`: print what has been measured of a judge."""

from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.command import add_json_argument
from editrank.cli.printing import print_json, show
from judging.services.report_cards import report_card
from leaderboard.management.base import EditRankCommand
from leaderboard.management.measuring import add_protocol_arguments, card_sections, chosen_judge


class Command(EditRankCommand):
    help = "Prints what has been measured of a judge, as its page shows it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("judge", metavar="J")
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = chosen_judge(options, options["judge"])
        card = report_card(judge)

        if options["json"]:
            print_json({"fingerprint": judge.fingerprint, "entries": card.entries})
        else:
            sections = card_sections(card.entries, judge.protocol)
            show("\n\n".join([f"{judge}\n{card.trust}", *sections]))
