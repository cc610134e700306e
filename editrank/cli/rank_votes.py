"""`editrank rank_votes` ranks the models in any table of pairwise votes."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editrank.cases.options import parse_mapping
from editrank.cases.tables.decoding import offering_encoding
from editrank.cli.command import Command, add_json_argument, positive
from editrank.cli.printing import fail, print_json, say, show
from editrank.errors import require_full_install
from editrank.results.votes.ranking import ranking_of
from editrank.results.votes.ratings import FEWEST_VOTES


class RankVotes(Command):
    help = "Fits Bradley-Terry ratings, on the Elo scale, to a table of votes."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE", help="a table of votes, such as an arena or a crowd tool exports")
        add(
            "--column",
            action="append",
            default=[],
            metavar="OURS=THEIRS",
            help="the table's column for left, right, winner, voter or case_id, such as voter=email (repeatable)",
        )
        add("--encoding", metavar="E", help="of the table, such as windows-1252 (default: UTF-8)")
        add(
            "--min-votes",
            type=positive,
            default=FEWEST_VOTES,
            metavar="N",
            help=f"for a rank (default: {FEWEST_VOTES})",
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        require_full_install("editrank rank_votes", "evalica")
        columns = parse_mapping(options["column"])
        with offering_encoding("--encoding windows-1252"):
            ranking = ranking_of(options["file"], columns, options["encoding"], options["min_votes"])

        ratings = ranking.models.values()
        models = [{"name": name, **asdict(rating)} for name, rating in ranking.models.items()]
        has_ranks = any(rating.rank for rating in ratings)

        if options["json"]:
            reading = {"columns": ranking.columns, "notices": ranking.notices}
            print_json({"ok": has_ranks, "votes": ranking.votes, "models": models} | reading)
        else:
            show(f"{'Rank':>4} {'Range':>9} {'Rating':>6} {'95% interval':>14} {'Votes':>7}  Model")
            show("\n".join(map(_line, models)))
        for notice in ranking.notices:
            say(notice)

        if not has_ranks:
            reasons = " or ".join(sorted({rating.why_unranked for rating in ratings}))
            fail(f"No model has a rank: {reasons}.")


def _line(model: dict[str, Any]) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in model["name"])
    if model["rank"] is None:
        return f"{'':36} {model['votes']:>7,}  {name}: {model['why_unranked']}"

    ranks = f"{model['rank_best']} to {model['rank_worst']}"
    interval = f"{model['low']:.0f} to {model['high']:.0f}"
    return f"{model['rank']:>4} {ranks:>9} {model['rating']:>6.0f} {interval:>14} {model['votes']:>7,}  {name}"
