"""Copy each standing's totals into its slices, ahead of the next migration, which drops the standing's own copy.

The two are apart because PostgreSQL cannot alter a table in the transaction that has just added rows to it.
"""

import math
from collections.abc import Iterator
from typing import Any

from django.db import migrations

AUTHORS_FIELDS = ("authors_overall", "authors_dimensions")
TOTALS_FIELDS = ("overall", "dimensions", "accuracy", "cases", "judged", "categories")
#: Slices held their values rounded to this many decimals, and standings held them in full.
DECIMALS = 10


def copy_totals_into_slices(apps: Any, schema_editor: Any) -> None:
    slice_model = apps.get_model("leaderboard", "Slice")

    for standing in _standings(apps):
        slices = {(piece.subset, piece.category): piece for piece in standing.slices.defer("deviations")}
        if slices:
            for subset, category, totals in _scopes(standing):
                if (subset, category) in slices:
                    _unround(slices[subset, category].figures, totals)
            slice_model.objects.bulk_update(slices.values(), ["figures"])
        else:
            slice_model.objects.bulk_create(_slices_without_intervals(slice_model, standing))

        for subset, totals in standing.subsets.items():
            standing.authors_subsets[subset] = {name: totals[name] for name in AUTHORS_FIELDS if name in totals}
        if standing.authors_subsets:
            standing.save(update_fields=["authors_subsets"])


def _standings(apps: Any) -> Iterator[Any]:
    """One at a time, with no cursor open while rows are written."""
    standings = apps.get_model("leaderboard", "Standing").objects
    for pk in list(standings.values_list("pk", flat=True)):
        yield standings.get(pk=pk)


def _scopes(standing: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each subset and category that the standing has totals for, with those totals."""
    whole = {name: getattr(standing, name) for name in TOTALS_FIELDS}
    for subset, subset_totals in {"": whole, **standing.subsets}.items():
        yield subset, "", subset_totals
        for category, category_totals in subset_totals["categories"].items():
            yield subset, category, category_totals


def _values(totals: dict[str, Any]) -> dict[str, float]:
    values = {"overall": totals["overall"], **totals["dimensions"]}
    if totals.get("accuracy") is not None:
        values["accuracy"] = totals["accuracy"]
    return values


def _unround(figures: dict[str, Any], totals: dict[str, Any]) -> None:
    """Give a slice's values their full digits. If the two copies really differ, the one that was ranked stays."""
    for key, value in _values(totals).items():
        metric = figures["metrics"].get(key)
        if metric and math.isclose(metric[0], value, rel_tol=0, abs_tol=10**-DECIMALS):
            metric[0] = value


def _slices_without_intervals(slice_model: Any, standing: Any) -> Iterator[Any]:
    for subset, category, totals in _scopes(standing):
        figures = {
            "cases": totals["cases"],
            "judged": totals["judged"],
            "unchanged": 0,
            "metrics": {key: [value, None, 0] for key, value in _values(totals).items()},
        }
        yield slice_model(
            standing=standing,
            subset=subset,
            category=category,
            overall=totals["overall"],
            figures=figures,
            deviations=b"",
        )


def copy_totals_into_standings(apps: Any, schema_editor: Any) -> None:
    for standing in _standings(apps):
        tables: dict[str, dict[str, Any]] = {}
        for piece in standing.slices.defer("deviations").order_by("pk"):
            table = tables.setdefault(piece.subset, {"categories": {}})
            if piece.category:
                table["categories"][piece.category] = _totals(piece.figures)
            else:
                table.update(_totals(piece.figures))
                table.update(standing.authors_subsets.get(piece.subset, {}))

            for metric in piece.figures["metrics"].values():
                metric[0] = round(metric[0], DECIMALS)
            piece.overall = piece.figures["metrics"]["overall"][0]
            piece.save(update_fields=["overall", "figures"])

        for name, value in tables.pop("").items():
            setattr(standing, name, value)
        standing.subsets = tables
        standing.save()

    apps.get_model("leaderboard", "Slice").objects.filter(standing__breakdown=None).delete()


def _totals(figures: dict[str, Any]) -> dict[str, Any]:
    values = {key: metric[0] for key, metric in figures["metrics"].items()}
    return {
        "overall": values["overall"],
        "dimensions": {key: value for key, value in values.items() if key not in ("overall", "strict", "accuracy")},
        "accuracy": values.get("accuracy"),
        "cases": figures["cases"],
        "judged": figures["judged"],
    }


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0008_authors_subsets")]
    operations = [migrations.RunPython(copy_totals_into_slices, copy_totals_into_standings)]
