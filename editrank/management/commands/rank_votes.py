"""`editrank rank_votes` ranks the models in any table of pairwise votes."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.management.base import EditRankCommand, add_json_argument, positive
from votes.statistics.ratings import FEWEST_VOTES, rate
from votes.statistics.tables import read_votes


class Command(EditRankCommand):
    help = "Fits Bradley-Terry ratings, on the Elo scale, to a table of votes."

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add(
            "file", type=Path, metavar="FILE", help="a table with left, right and winner, and perhaps voter and case_id"
        )
        add(
            "--min-votes",
            type=positive,
            default=FEWEST_VOTES,
            metavar="N",
            help=f"for a rank (default: {FEWEST_VOTES})",
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        names, outcomes = read_votes(options["file"])
        ratings = rate(outcomes, len(names), options["min_votes"])
        models = [{"name": name, **asdict(rating)} for name, rating in zip(names, ratings, strict=True)]
        models.sort(key=lambda model: (model["rank"] or math.inf, model["name"]))
        has_ranks = any(rating.rank for rating in ratings)

        if options["json"]:
            self.print_json({"ok": has_ranks, "votes": len(outcomes), "models": models})
        else:
            self.stdout.write(f"{'Rank':>4} {'Range':>9} {'Rating':>6} {'95% interval':>14} {'Votes':>7}  Model")
            self.stdout.write("\n".join(map(_line, models)))

        if not has_ranks:
            reasons = " or ".join(sorted({rating.why_unranked for rating in ratings}))
            self.fail(f"No model has a rank: {reasons}.")


def _line(model: dict[str, Any]) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in model["name"])
    if model["rank"] is None:
        return f"{'':36} {model['votes']:>7,}  {name}: {model['why_unranked']}"

    ranks = f"{model['rank_best']} to {model['rank_worst']}"
    interval = f"{model['low']:.0f} to {model['high']:.0f}"
    return f"{model['rank']:>4} {ranks:>9} {model['rating']:>6.0f} {interval:>14} {model['votes']:>7,}  {name}"
