"""Curators' and admins' work that must not be lost, and boards that must stay of use meanwhile."""

import json

import pytest
from django.contrib.admin.models import LogEntry
from django.core import mail
from django.urls import reverse

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from leaderboard.management.host import board_judge
from leaderboard.models import Board, CaseReport
from leaderboard.uploads import receiving
from tests.support.crowd import add_entry
from tests.support.fake_judge import FakeJudge
from tests.support.files import outputs, picture, unpacked
from tests.support.flows import as_file, drain, fresh, imported, judged, later, queued
from tests.support.pages import compact_html

FRONT = "/benchmarks/toy/leaderboard/"


def add_case(curator, benchmark):
    draft = benchmark.draft() or curator.start(benchmark)
    fields = {"key": "0005", "language": "en", "instruction": "Add a hat.", "source": as_file(picture(seed=5), "5.png")}
    curator.post(reverse("admin:add-case", args=[draft.pk]), fields | {"category": draft.categories.first().pk})


@pytest.fixture
def move(board, ada, admin_client, monkeypatch):
    """The board of a judge that no worker runs, to which a board with one ranked entry is being moved."""
    monkeypatch.setitem(built_in_judges(), "away", JudgeKind("Another.", lambda options: FakeJudge().spec()))
    judged(ada, board, outputs())
    page = admin_client.post(reverse("admin:board-judge", args=[board.pk]), {"judge": "away"}, follow=True).text
    assert "No worker can run away" in page
    assert "0 of 4 questions are answered" in page
    return Board.objects.get(state="filling")


def test_a_move_can_be_cancelled_and_loses_no_upload(move, board, ada, admin_client):
    late = queued(ada, board, outputs("Late"))
    url = reverse("admin:board-progress", args=[move.pk])
    admin_client.post(url, {"cancel": ""})
    drain()
    assert fresh(move).state == "retired"
    assert late.submission.entries.get(board=board).state == "done"
    assert "no longer waiting" in admin_client.post(url, {"cancel": ""}, follow=True).text


def test_a_freeze_during_a_move_keeps_the_verdicts_and_says_so(move, board, curator, fake):
    benchmark = board.version.benchmark
    curator.act("retire", [curator.start(benchmark).cases.first()], retire="")
    assert "Freezing cancels it" in curator.curate(benchmark).text
    calls = fake.calls
    new = curator.freeze(benchmark)
    assert new.judge == board.judge
    assert new.entries.get().state == "done"
    assert fake.calls == calls
    assert fresh(move).state == "retired"


def test_the_last_full_board_stays_in_front_and_owners_are_told(board, curator, client, ada, bob):
    entries = [judged(ada, board, outputs(name)) for name in ("Alpha", "Beta")]
    judged(ada, board, outputs("Private"), private=True)
    bob.email = "bob@example.org"
    bob.save()
    entries[0].submission.editor.owners.add(bob)
    later()
    drain()
    mail.outbox.clear()

    add_case(curator, board.version.benchmark)
    new = curator.freeze(board.version.benchmark)
    later()
    drain()
    assert sorted((one.subject, len(one.to)) for one in mail.outbox) == [
        ("[EditRank] Alpha on toy: needs 1 new output", 1),
        ("[EditRank] Alpha on toy: needs 1 new output", 1),
        ("[EditRank] Beta on toy: needs 1 new output", 1),
    ]
    assert f'New uploads go to <a href="{new.get_absolute_url()}">' in client.get(FRONT).text
    assert "Alpha" in client.get("/").text
    assert client.get(FRONT, {"shown": board.pk}).status_code == 204
    assert "Upload the first" not in client.get(new.get_absolute_url()).text

    upload = receiving.receive(ada, new, as_file(outputs("Alpha", [3], [("add", "0005")])), entries[0].submission)
    drain("intake")
    receiving.confirm(fresh(upload), {})
    drain()
    assert "Version <b>2</b>" in client.get(FRONT).text
    assert client.get(FRONT, {"shown": board.pk})["HX-Refresh"] == "true"


def test_an_admin_can_put_a_new_version_in_front(board, curator, client, admin_client, ada):
    judged(ada, board, outputs())
    add_case(curator, board.version.benchmark)
    new = curator.freeze(board.version.benchmark)
    admin_client.post(reverse("admin:board-progress", args=[new.pk]), {"make_live": ""})
    assert "Version <b>2</b>" in client.get(FRONT).text


def test_saving_one_language_keeps_the_others_captions_and_source(curator, fake, tmp_path):
    rows = [
        {"id": "1", "category": "add", "language": code, "instruction": text, "source_prompt": text, "source": source}
        for code, text, source in (("en", "A cat", "en.png"), ("cn", "猫", "cn.png"))
    ]
    files = {"cases.json": json.dumps(rows).encode(), "en.png": picture(seed=1), "cn.png": picture(seed=2)}
    draft = curator.start(imported(unpacked(tmp_path / "two", files)).version.benchmark)
    english = draft.cases.get(language="en")
    curator.edit(draft.cases.get(language="cn"), key="2", source_prompt="黑猫", target_prompt="白猫")
    after = fresh(english)
    assert after.key == "2"
    assert after.extras == english.extras
    assert after.source_id == english.source_id


def test_a_second_curator_is_shown_the_firsts_change(curator, version):
    case = curator.start(version.benchmark).cases.first()
    url = reverse("admin:case", args=[case.pk])
    opened = {field.name: field.value() or "" for field in curator.get(url).context["form"]}
    curator.edit(case, instruction="The first's words.")

    refused = curator.post(url, opened | {"instruction": "The second's words."})
    assert "The first&#x27;s words." in refused.text
    assert fresh(case).instruction == "The first's words."
    curator.post(url, {field.name: field.value() or "" for field in refused.context["form"]})
    assert fresh(case).instruction == "The second's words."


def test_a_refused_save_or_an_unconfirmed_retirement_changes_nothing(curator, version):
    draft = curator.start(version.benchmark)
    case = draft.cases.first()
    assert "is missing" in curator.edit(case, instruction="", new_category="fresh").text
    assert "Yes, retire it" in curator.act("retire", [case]).text
    assert draft.categories.count() == 2
    assert draft.cases.count() == 4


def test_renaming_a_frozen_category_is_on_record(curator, client, version):
    url = reverse("admin:benchmarks_category_change", args=[version.categories.first().pk])
    curator.post(url, {"name": "In\u202esert"})
    assert "the category Add was renamed Insert." in client.get("/benchmarks/toy/").text
    assert "Renamed Add to Insert" in curator.curate(version.benchmark).text


def test_a_second_click_on_freeze_is_no_error_and_a_stale_discard_loses_nothing(curator, version):
    benchmark = version.benchmark
    curator.start(benchmark)
    stale = curator.curate(benchmark).context["digest"]
    add_case(curator, benchmark)
    assert "has changed since" in curator.curate(benchmark, discard="", digest=stale).text

    digest = curator.curate(benchmark).context["digest"]
    pages = [curator.curate(benchmark, freeze="", digest=digest) for _ in range(2)]
    assert [message.level_tag for page in pages for message in page.context["messages"]] == ["success"] * 2
    assert LogEntry.objects.filter(change_message__startswith="Froze").count() == 1


def settings_of(curator, benchmark):
    url = reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk])
    form = curator.get(url).context["adminform"].form
    return url, {field.name: field.value() or "" for field in form}


def test_slug_and_protocol_can_change_until_the_first_freeze(curator, fake):
    fields = {"name": "Mine", "slug": "mien", "protocol": "unieditbench-image", "download": "all"}
    curator.post(reverse("admin:benchmarks_benchmark_add"), fields)
    benchmark = Benchmark.objects.get()
    benchmark.draft().categories.create(key="add", name="Add", position=0)
    add_case(curator, benchmark)

    url, fields = settings_of(curator, benchmark)
    assert "sources are not videos" in curator.post(url, fields | {"protocol": "unieditbench-video"}).text
    curator.post(url, fields | {"slug": "mine", "protocol": "gedit"})
    assert fresh(benchmark).slug == "mine"
    assert benchmark.draft().protocol_key == "gedit"
    curator.freeze(benchmark)
    assert not {"slug", "protocol"} & settings_of(curator, benchmark)[1].keys()


def test_stale_settings_do_not_make_a_benchmark_public(curator, version):
    url, fields = settings_of(curator, version.benchmark)
    curator.post(url, fields | {"private": "on", "private_columns": "Answer, my notes"})
    assert "Someone has changed these settings" in curator.post(url, fields).text
    benchmark = fresh(version.benchmark)
    assert benchmark.private is True
    assert benchmark.private_columns == ["answer", "my_notes"]


def test_a_reworded_rubric_and_the_endpoints_model_are_shown(board, site, client, admin_client):
    site.EDITRANK_BACKEND_OPTIONS = {"EDITRANK_ENDPOINT_MODEL": "big-vlm-3"}
    fields = {"judge": "endpoint", "naturalness": "Would a dentist believe it?"}
    admin_client.post(reverse("admin:board-judge", args=[board.pk]), fields)
    new = Board.objects.get(state="live")
    add_entry(new, "Alpha", 0.5)

    for url in ("/benchmarks/toy/", FRONT, "/api/v1/benchmarks/toy/", f"/api/v1/boards/{new.pk}/"):
        text = client.get(url).text
        assert "dentist" in text, url
        assert "Is the edited picture believable" not in text, url
    assert board_judge(board.version, "en", "endpoint") == new.judge
    assert "judge big-vlm-3 (endpoint" in client.get(f"/boards/{new.pk}/export/standings.tex").text


def test_a_report_is_counted_on_the_admins_home_and_closed_on_its_page(curator, version):
    report = version.cases.first().reports.create(text="Blurred.")
    assert "1 open report<" in compact_html(curator.get("/admin/"))
    url = reverse("admin:leaderboard_casereport_change", args=[report.pk])
    assert "Close this report" in curator.get(url).text
    curator.post(url, {"close": ""})
    assert CaseReport.objects.get().closed_at is not None


def table(tmp_path, text):
    return unpacked(tmp_path / "mine", {"cases.csv": text.encode(), "1.png": picture()})


def test_a_header_is_told_what_it_lacks(fake, tmp_path):
    with pytest.raises(RefusalError, match=r"lacks the column 'instruction'\. It has: id, category, prompt, source"):
        imported(table(tmp_path, "id;category;prompt;source\n1;add;Add it.;1.png"))


@pytest.mark.parametrize("rows", [("2,add,,1.png", "1,add,Again.,1.png"), ("2,add,Add.,2.png", "3,add,Add.,cases.csv")])
def test_every_bad_row_is_listed_at_once(fake, tmp_path, rows):
    with pytest.raises(RefusalError, match=r"2 rows cannot be used:\ncases.csv, line 3: .*\ncases.csv, line 4: "):
        imported(table(tmp_path, "\n".join(["id,category,instruction,source", "1,add,Add.,1.png", *rows])))


def test_a_category_cannot_reverse_the_page(fake, tmp_path, client, ada):
    board = imported(table(tmp_path, "id,category,instruction,source\n1,a\u202edd,Add.,1.png"))
    entry = judged(ada, board, {"Mine/a\u202edd/1.png": picture(seed=1)})
    assert entry.standing.judged == 1
    assert "\u202e" not in client.get(board.get_absolute_url()).text
