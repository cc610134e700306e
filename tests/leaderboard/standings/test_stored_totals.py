"""A standing's totals are stored once, in its slices, and older standings are moved there whole."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from leaderboard.models import Entry, Slice, Standing
from leaderboard.operations.installation import migrate
from leaderboard.standings import tables
from tests.support.crowd import add_entry

TOTALS = ("overall", "dimensions", "accuracy", "cases", "judged", "categories", "subsets")
AUTHORS = ("authors_overall", "authors_dimensions")


def totals_of(standing):
    return without_strict({name: getattr(standing, name) for name in (*TOTALS, *AUTHORS)})


def without_strict(value):
    """The strict score has only ever been stored in slices, which are compared by themselves."""
    if not isinstance(value, dict):
        return value
    return {key: without_strict(inner) for key, inner in value.items() if key != "strict"}


def stored_slices(standing_id):
    return list(Slice.objects.filter(standing=standing_id).order_by("pk").values_list("category", "figures"))


def test_a_list_of_entries_reads_all_totals_in_one_query(board, django_assert_num_queries):
    for name, skill in (("Alpha", 0.8), ("Beta", 0.5), ("Gamma", 0.2)):
        add_entry(board, name, skill)
    ranked = [row.figures.overall for row in tables.table(board).ranked]

    with django_assert_num_queries(2):
        listed = [entry.standing.overall for entry in Entry.objects.for_display().order_by("pk")]
    with django_assert_num_queries(2):
        assert [standing.overall for standing in Standing.objects.order_by("pk")] == listed

    assert [round(overall, 10) for overall in listed] == ranked


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_standings_with_and_without_slices_keep_every_digit_through_the_migration(board):
    entry = add_entry(board, "Alpha", 0.6)
    totals = totals_of(entry.standing)
    slices = stored_slices(entry.standing_id)

    figures = {"overall": 1 / 3, "dimensions": {"quality": 2 / 3}, "accuracy": 0.0, "cases": 3, "judged": 2}
    table = figures | {"categories": {"7": figures}, "authors_overall": 0.5, "authors_dimensions": {"quality": 1.0}}
    totals_without_slices = table | {"subsets": {"hard": table | {"authors_overall": None}}}

    executor = MigrationExecutor(connection)
    before = [("leaderboard", "0007_folders_and_orphaned_reports")]
    try:
        executor.migrate(before)
        old_standings = executor.loader.project_state(before).apps.get_model("leaderboard.Standing").objects
        old_standing = old_standings.get(pk=entry.standing_id)
        assert totals_of(old_standing) == totals
        assert old_standing.slices.get(category="").overall == round(totals["overall"], 10)
        without_slices = old_standings.create(entry_id=entry.pk, **totals_without_slices)
    finally:
        migrate()

    assert totals_of(Standing.objects.get(pk=entry.standing_id)) == totals
    assert stored_slices(entry.standing_id) == slices
    assert totals_of(Standing.objects.get(pk=without_slices.pk)) == totals_without_slices
