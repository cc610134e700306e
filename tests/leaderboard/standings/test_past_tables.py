"""An old permanent link stays true whatever happens to its entries, and findings name only what is shown."""

import csv
import io
import json
import re
import zipfile
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from benchmarks.models import Benchmark
from leaderboard.entries import cancelling, deleting, moderation, publishing
from leaderboard.entries.model_names import rename
from leaderboard.models import Challenge, Entry
from leaderboard.standings import tables
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import fresh, imported

HONEST = {"rewritten": False, "trained_on": False}


@pytest.fixture
def board(fake, tmp_path):
    cases = [("add" if number < 11 else "remove", f"{number:04}") for number in range(12)]
    return imported(write_benchmark(tmp_path / "twelve", cases))


@pytest.fixture
def entries(board):
    skills = {"Leader": 0.9, "Second": 0.6, "Third": 0.58, "Fourth": 0.55, "Last": 0.1}
    return {name: add_entry(board, name, skill, **HONEST) for name, skill in skills.items()}


def ranks(board, at, **view):
    return {row.name: (row.place, row.best, row.worst) for row in tables.table(board, tables.View(at=at, **view)).rows}


def page_text(client, board, **query):
    return " ".join(client.get(board.get_absolute_url(), query).text.split())


def lines(board, at):
    table = tables.table(board, tables.View(at=at))
    return [(line.place, line.name) for line in tables.with_gaps(table.rows, table.gaps)]


def exported(client, board, name, at, **query):
    return client.get(f"/boards/{board.pk}/export/{name}", {"at": at.isoformat(), **query}).getvalue()


def remove(entry, how, admin):
    if how == "hidden":
        moderation.decide(entry, admin, "hide", "Spam.")
    else:
        deleting.delete(entry.submission)


def owned_by(user, entry):
    entry.submission.editor.owners.add(user)
    return fresh(entry.submission)


def test_a_withdrawn_leader_keeps_its_row_marked_but_not_its_pictures(client, ada, board, entries):
    then = timezone.now()
    before = ranks(board, then)
    leader = entries["Leader"]
    publishing.withdraw(owned_by(ada, leader), ada)

    assert ranks(board, then) == before
    assert tables.table(board, tables.View(at=timezone.now())).models == 4

    text = page_text(client, board, at=then.isoformat())
    assert 'Leader <span class="tag warn">withdrawn</span>' in text
    assert "<b>Leader</b> has the highest" in text
    assert leader.get_absolute_url() not in text

    latex = exported(client, board, "standings.tex", then).decode()
    assert "Leader$^{w}$ & \\textbf" in latex
    assert "Withdrawn since" in latex

    for name in ("standings.json", "cases.json"):
        first = json.loads(exported(client, board, name, then))["rows"][0]
        assert first["model"] == "Leader"
        assert first["changed_since"] == "withdrawn"

    for page in ("cases/", f"cases/{board.version.cases.first().pk}/", "compare/"):
        response = client.get(f"/boards/{board.pk}/{page}", {"at": then.isoformat()}, follow=True)
        assert response.status_code == 200
        assert f"/entries/{leader.pk}/" not in response.text


@pytest.mark.parametrize("how", ["hidden", "deleted"])
def test_a_removed_leader_leaves_a_marked_gap_everywhere_and_nobody_becomes_bold(
    client, admin_user, board, entries, how
):
    then = timezone.now()
    at = then.isoformat()
    before = ranks(board, then)
    remove(entries["Leader"], how, admin_user)

    del before["Leader"]
    assert ranks(board, then) == before
    assert lines(board, then)[0] == (1, "Entry removed")

    page = page_text(client, board, at=at)
    assert "highest" not in page.split("<table")[0].split('id="standings"')[1]
    assert not re.search(r"<b>(Second|Third|Fourth)</b>|shade\d strong", page)

    latex = exported(client, board, "standings.tex", then).decode()
    assert "1 & \\emph{Entry removed} & --" in latex
    assert "\\textbf" not in latex

    embedded = client.get(f"/benchmarks/{board.version.benchmark.slug}/embed/", {"at": at}).text
    static_page = zipfile.ZipFile(io.BytesIO(exported(client, board, "pages.zip", then))).read("index.html").decode()
    for text in (page, latex, embedded, static_page):
        assert "Entry removed" in text
        assert "1 entry has since been removed, leaving a gap." in text
        assert not re.search(r"\bLeader\b", text)

    gap = next(csv.DictReader(io.StringIO(exported(client, board, "standings.csv", then).decode("utf-8-sig"))))
    assert [gap["rank"], gap["model"], gap["overall"], gap["changed_since"]] == ["1", "", "", "removed"]

    per_case = json.loads(exported(client, board, "cases.json", then))["rows"]
    assert per_case[0] == dict.fromkeys(per_case[1]) | {"changed_since": "removed"}

    from_api = client.get(f"/api/v1/boards/{board.pk}/standings/", {"at": at}).json()["results"]
    assert from_api[0] == dict.fromkeys(from_api[1]) | {"rank": 1, "changed_since": "removed"}


@pytest.mark.parametrize("how", ["hidden", "deleted"])
def test_a_close_call_does_not_become_a_clear_lead_when_the_rival_is_removed(client, admin_user, board, how):
    best, rival = sorted(
        (add_entry(board, name, 0.7) for name in ("Ant", "Bee")), key=lambda entry: -fresh(entry).standing.overall
    )
    add_entry(board, "Poor", 0.1)
    then = timezone.now()
    remove(rival, how, admin_user)

    assert "<b>too close to call</b> against 1 removed entry." in page_text(client, board, at=then.isoformat())
    assert f"{best.submission.name} & \\textbf" in exported(client, board, "standings.tex", then).decode()


def test_including_a_private_entry_keeps_the_gaps(client, ada, board, entries):
    own = add_entry(board, "Own", 0.3)
    publishing.withdraw(owned_by(ada, own), ada)
    then = timezone.now()
    deleting.delete(entries["Leader"].submission)

    client.force_login(ada)
    rows = json.loads(exported(client, board, "standings.json", then, include=own.pk))["rows"]
    assert [row["rank"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert [row["model"] for row in rows if row["rank"] in (1, 5)] == [None, "Own"]


def test_ranks_and_gaps_outlive_one_deletion_after_another(board, entries):
    then = timezone.now()
    views = [{}, {"metric": "strict"}, {"category": "add", "metric": "naturalness"}, {"category": "remove"}]
    expected = [ranks(board, then, **view) for view in views]
    expected_lines = lines(board, then)

    for name in ("Third", "Last", "Leader", "Second", "Fourth"):
        deleting.delete(entries[name].submission)
        for view_ranks in expected:
            del view_ranks[name]
        expected_lines = [(place, "Entry removed" if shown == name else shown) for place, shown in expected_lines]

        assert [ranks(board, then, **view) for view in views] == expected
        assert lines(board, then) == expected_lines


def test_a_deleted_entry_that_shared_a_place_leaves_its_gap_there(board):
    tied = [add_entry(board, name, 9) for name in ("Ant", "Bee")]
    add_entry(board, "Poor", 0.1)
    then = timezone.now()

    deleting.delete(tied[0].submission)
    assert lines(board, then) == [(1, "Bee"), (1, "Entry removed"), (3, "Poor")]


def test_names_and_details_stay_as_they_were_cited(client, ada, board, entries):
    leader = owned_by(ada, entries["Leader"])
    publishing.update_details(leader, ada, {"label": "v1", "size": 7})
    then = timezone.now()
    [before, *_] = json.loads(exported(client, board, "standings.json", then))["rows"]

    publishing.update_details(leader, ada, {"label": "v2", "size": 8, "trained_on": True, "organisation": "Lab"})
    rename(leader.editor, "LEADER", ada)
    rename(fresh(leader).editor, "Champion", ada)

    [after, *_] = json.loads(exported(client, board, "standings.json", then))["rows"]
    assert after == before | {"changed_since": "amended"}
    assert lines(board, timezone.now())[0] == (1, "Champion (v2)")

    page = page_text(client, board, at=then.isoformat(), q="Leader")
    assert "declarations changed since" in page
    assert "<bdi>7B</bdi>" in page
    assert "Champion" not in page


def test_merging_two_models_leaves_both_in_the_past(ada, board, entries):
    then = timezone.now()
    before = lines(board, then)
    owned_by(ada, entries["Leader"])
    rename(owned_by(ada, entries["Last"]).editor, "Leader", ada)
    merged = timezone.now()
    assert lines(board, then) == before

    deleting.delete(fresh(entries["Last"].submission))
    assert lines(board, then) == [*before[:4], (5, "Entry removed")]
    assert "Leader" not in ranks(board, merged)


def test_an_entry_without_a_standing_does_not_join_the_past_when_it_gets_one(board, entries, monkeypatch):
    monkeypatch.setattr(cancelling.runs, "drop_cases", lambda *_: None)  # The run has yet to finish again.
    earlier = timezone.now()
    leader = fresh(entries["Leader"])
    standing = leader.standing
    cancelling._score_without(leader, set())
    meanwhile = timezone.now()

    leader.standing = standing
    leader.save()
    assert "Leader" in ranks(board, earlier)
    assert "Leader" not in ranks(board, meanwhile)


def test_the_upgrade_dates_a_standing_that_was_taken_back(board, entries):
    leader = entries["Leader"]
    earlier = timezone.now()
    leader.submission.events.create(kind="take_back")
    Entry.objects.filter(pk=leader.pk).update(standing=None)

    import_module("leaderboard.migrations.0020_past_details").date_standings_taken_back(apps, None)
    assert len(ranks(board, earlier)) == 5
    assert set(ranks(board, timezone.now())) == set(entries) - {"Leader"}


def test_a_link_that_is_made_just_after_a_change_ignores_the_next_one(client, board, entries):
    link = client.get(board.get_absolute_url()).context["state"].permanent_link
    add_entry(board, "Newcomer", 0.99)
    assert "Newcomer" not in client.get(link).text


def test_final_results_stay_as_they_were_revealed(client, board, entries):
    challenge = Benchmark.objects.create(slug="challenge", name="Challenge")
    Challenge.objects.create(benchmark=challenge, final=board.version.benchmark, revealed_at=timezone.now())
    revealed = lines(board, None)

    deleting.delete(entries["Leader"].submission)
    add_entry(board, "Newcomer", 0.99)

    assert lines(board, None) == [(1, "Entry removed"), *revealed[1:]]
    assert tables.position(fresh(entries["Last"])).models == 5
    for address in ("/", "/leaderboards/", board.get_absolute_url()):
        text = client.get(address).text
        assert "Entry removed" in text
        assert "Newcomer" not in text


def test_a_deleted_revision_does_not_bring_the_one_before_it_back_into_the_past(board, entries):
    earlier = timezone.now()
    revision = add_entry(board, "Last", 0.99)
    later = timezone.now()

    deleting.delete(revision.submission)
    assert ranks(board, earlier)["Last"][0] == 5
    assert "Last" not in ranks(board, later)
    assert ranks(board, later)["Leader"][0] == 2


def test_each_time_shows_what_was_published_then(ada, board, entries):
    leader = entries["Leader"]
    owned_by(ada, leader)
    times = [timezone.now()]
    publishing.withdraw(leader.submission, ada)
    times.append(timezone.now())
    publishing.publish(leader, ada, HONEST, consent=True)
    times.append(timezone.now())
    assert ["Leader" in ranks(board, time) for time in times] == [True, False, True]

    deleting.delete(leader.submission)
    assert [tables.table(board, tables.View(at=time)).models for time in times] == [5, 4, 5]


def test_with_a_filter_the_findings_are_about_the_models_shown(client, board, entries):
    assert "<b>Leader</b> has the highest strict score. It is <b>clearly ahead</b>." in page_text(client, board)

    filtered = page_text(client, board, q="d", sort="overall")
    assert "Of the 3 models shown, <b>Leader</b>" in filtered

    lead = client.get(board.get_absolute_url(), {"q": "th"}).context["state"].findings.lead
    assert {row.name for row in [lead.row, *(rival for rival, _ in lead.rivals)]} == {"Third", "Fourth"}
