"""An old permanent link stays true whatever happens to its entries, and findings name only what is shown."""

import pytest
from django.utils import timezone

from leaderboard.lifecycle import deleting, moderation, publishing
from leaderboard.models import RemovedSlice
from leaderboard.standings import tables
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import imported

HONEST = {"rewritten": False, "trained_on": False}


@pytest.fixture
def board(fake, tmp_path):
    cases = [("add" if number < 11 else "remove", f"{number:04}") for number in range(12)]
    return imported(write_benchmark(tmp_path / "twelve", cases))


@pytest.fixture
def entries(board):
    skills = {"Leader": 0.9, "Second": 0.6, "Third": 0.58, "Fourth": 0.55, "Last": 0.1}
    return {name: add_entry(board, name, skill) for name, skill in skills.items()}


def ranks(board, at, **view):
    return {row.name: (row.place, row.best, row.worst) for row in tables.table(board, tables.View(at=at, **view)).rows}


def page_text(client, board, **query):
    return " ".join(client.get(board.get_absolute_url(), query).text.split())


@pytest.mark.parametrize("how", ["withdrawn", "hidden", "deleted"])
def test_the_runner_up_is_not_called_best_once_the_leader_is_gone(client, admin_user, board, entries, how):
    then = timezone.now()
    before = ranks(board, then)

    leader = entries["Leader"]
    if how == "withdrawn":
        publishing.withdraw(leader.submission, admin_user)
    elif how == "hidden":
        moderation.decide(leader, admin_user, "hide", "Spam.")
    else:
        deleting.delete(leader.submission)

    del before["Leader"]
    assert ranks(board, then) == before
    text = page_text(client, board, at=then.isoformat())
    assert "The model that was first at this time has been removed" in text
    assert "Of the 4 models shown" in text
    assert tables.table(board, tables.View(at=timezone.now())).models == 4


def test_ranks_outlive_one_deletion_after_another(board, entries):
    then = timezone.now()
    views = [{}, {"metric": "strict"}, {"category": "add", "metric": "naturalness"}]
    expected = [ranks(board, then, **view) for view in views]

    for name in ("Third", "Last", "Leader", "Second"):
        deleting.delete(entries[name].submission)
        for view_ranks in expected:
            del view_ranks[name]
        assert [ranks(board, then, **view) for view in views] == expected

    assert not RemovedSlice.objects.filter(category="remove").exists()
    assert not tables.table(board, tables.View(category="remove", at=then)).places_kept


def test_a_deleted_revision_does_not_bring_the_one_before_it_back_into_the_past(board, entries):
    earlier = timezone.now()
    revision = add_entry(board, "Last", 0.99)
    later = timezone.now()

    deleting.delete(revision.submission)
    assert ranks(board, earlier)["Last"][0] == 5
    assert ("Last" in ranks(board, later), ranks(board, later)["Leader"][0]) == (False, 2)


def test_each_time_shows_what_was_published_then(admin_user, board, entries):
    leader = entries["Leader"]
    times = [timezone.now()]
    publishing.withdraw(leader.submission, admin_user)
    times.append(timezone.now())
    publishing.publish(leader, admin_user, HONEST, consent=True)
    times.append(timezone.now())
    assert ["Leader" in ranks(board, time) for time in times] == [True, False, True]

    deleting.delete(leader.submission)
    assert [tables.table(board, tables.View(at=time)).models for time in times] == [5, 4, 5]


def test_with_a_filter_the_findings_are_about_the_models_shown(client, board, entries):
    assert "<b>Leader</b> has the highest strict score. It is <b>clearly ahead</b>." in page_text(client, board)

    filtered = page_text(client, board, q="d", sort="overall")
    assert "Of the 3 models shown, <b>Leader</b>" in filtered

    lead = client.get(board.get_absolute_url(), {"q": "th"}).context["state"].findings.lead
    assert {row.name for row in [lead.row, *lead.rivals]} == {"Third", "Fourth"}
