"""A curator at work in the admin, and what a freeze does to the entries."""

import json

import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse
from PIL import Image
from skimage import data

from benchmarks.models import Benchmark
from benchmarks.services import drafts
from editrank.errors import RefusalError
from editrank.judges.base import Scored
from leaderboard.models import Board, CaseImport
from leaderboard.standings import tables
from tests.support import downloads
from tests.support.curator import LIST
from tests.support.files import encoded, outputs, picture
from tests.support.flows import as_file, drain, fresh, imported, judged, later, messages
from tests.support.pages import compact_html


def ranked(board):
    return [(row.name, row.figures.overall) for row in tables.table(board).ranked]


def test_curators_reach_the_cases_and_nothing_else(curator, client, ada, version):
    for name in ("leaderboard_user", "leaderboard_submission", "leaderboard_board", "judging_run", "auth_group"):
        assert curator.get(reverse(f"admin:{name}_changelist")).status_code == 403
    found = curator.get(LIST, {"version": version.pk, "category": "add", "q": "0002"})
    assert [case.key for case in found.context["cl"].result_list] == ["0002"]

    hidden = curator.start(version.benchmark).cases.first()
    client.force_login(ada)
    assert client.get(f"/cases/{hidden.pk}/source/small.jpg").status_code == 404
    assert client.get(reverse("admin:curate", args=[version.benchmark_id])).status_code == 302


def test_moving_renaming_and_retiring_cost_no_verdict_and_are_logged(curator, ada, board, fake):
    judged(ada, board, outputs(scores=(5, 3, 3, 1)))
    benchmark, before = board.version.benchmark, ranked(board)
    first, second, _, last = curator.start(benchmark).cases.all()
    curator.act("move", [first], move="", new_category="other")
    curator.edit(second, key="two")
    curator.act("retire", [last], retire="")
    comparison = curator.curate(benchmark).context["comparison"]
    assert len(comparison.changed) == 2
    assert len(comparison.retired) == 1
    assert comparison.unchanged == 1
    assert comparison.new_outputs == 0

    new = curator.freeze(benchmark)
    standing = new.entries.get().standing
    assert fake.calls == 4
    assert ranked(board) == before
    assert standing.cases == 3
    assert set(standing.categories) == {"add", "remove", "other"}
    logged = [line.split()[0] for line in LogEntry.objects.order_by("pk").values_list("change_message", flat=True)]
    assert logged == ["Started", "Moved", "Saved", "Retired", "Froze"]


@pytest.mark.parametrize("change", ["instruction", "source", "added"])
def test_a_new_task_leaves_an_entry_unranked_until_its_owner_adds_the_output(curator, client, ada, board, fake, change):
    judged(ada, board, outputs(scores=(3, 3, 3, None)))
    benchmark, source = board.version.benchmark, as_file(picture(seed=99), "new.png")
    draft, key = curator.start(benchmark), "0009" if change == "added" else "0001"
    if change == "added":
        fields = {"key": key, "language": "en", "new_category": "add", "instruction": "New.", "source": source}
        curator.post(reverse("admin:add-case", args=[draft.pk]), fields)
    else:
        curator.edit(draft.cases.first(), **{change: "Another." if change == "instruction" else source})
    new = curator.freeze(benchmark)
    entry = new.entries.get()
    assert ranked(new) == []
    assert entry.owed == 1
    assert len(ranked(board)) == 1

    client.force_login(ada)
    assert f"add/{key}.png" in client.get(entry.get_absolute_url()).text
    files = {f"add/{key}.png": picture(5), "add/0002.png": picture(5)}
    url = client.post(f"/entries/{entry.pk}/add/", {"board": new.pk, "file": as_file(files)}).url
    drain()
    client.post(url)
    drain()
    standing = fresh(entry).standing
    assert standing.cases - standing.judged == 1
    assert fake.calls == 4
    assert fresh(entry).owed == 0
    assert board.entries.get().standings.count() == 1


def test_corrected_reasoning_points_cost_one_verdict_in_each_language(curator, ada, fake, tmp_path):
    board = imported(downloads.unicbench(tmp_path))
    judged(ada, board, downloads.unicbench_outputs(languages=("en", "cn")))
    fake.batches = []
    case = curator.start(board.version.benchmark).cases.get(key="c" * 32, language="en")
    curator.edit(case, reasoning_points="The ice is water.\r\nThe glass is wet.")
    assert len(ranked(curator.freeze(board.version.benchmark))) == 1
    assert sorted(fake.batches) == [["Edit c."], ["编辑c。"]]


def test_a_lost_message_only_delays_the_carry_over(curator, ada, board):
    judged(ada, board, outputs())
    benchmark = board.version.benchmark
    curator.act("retire", curator.start(benchmark).cases.all()[:1], retire="")
    curator.curate(benchmark, freeze="", digest=curator.curate(benchmark).context["digest"])
    assert len(list(messages("curation"))) == 1
    assert "still being carried over" in curator.get(Board.objects.latest("pk").get_absolute_url()).text
    later()
    drain()
    assert len(ranked(Board.objects.latest("pk"))) == 1


def test_nothing_changes_a_frozen_version_and_no_freeze_is_blind(curator, version):
    assert "never changes" in curator.act("retire", version.cases.all()).text
    with pytest.raises(RefusalError, match="is frozen"):
        drafts.retire_cases(version.cases.all())

    benchmark = version.benchmark
    first, second, *_ = curator.start(benchmark).cases.all()
    assert "already has a case" in curator.edit(first, key="0002").text
    curator.act("retire", [first], retire="")
    seen = curator.curate(benchmark).context["digest"]
    curator.act("retire", [second], retire="")
    assert "has changed since you looked" in curator.curate(benchmark, freeze="", digest=seen).text
    for case in version.cases.all()[:2]:
        restored = curator.curate(benchmark, restore=case.pk)
    assert restored.context["comparison"].differs is False
    assert version.cases.count() == 4


def test_an_id_of_thousands_of_digits_names_nothing(curator, board):
    benchmark = board.version.benchmark
    draft = curator.start(benchmark)
    endless = "1" * 5000

    assert curator.get(LIST, {"version": endless}).context["version"] is None
    assert curator.curate(benchmark, restore=endless).status_code == 200
    assert draft.cases.count() == 4


def send_cases(curator, benchmark, files):
    url = curator.post(reverse("admin:import-zip", args=[benchmark.pk]), {"file": as_file(files, "more.zip")}).url
    drain()
    return url


def test_a_zip_of_cases_is_previewed_before_it_changes_the_draft(curator, version):
    table = "id;category;instruction;source\n0001;add;Reworded;a.png\n0019;new;<b>Fresh</b>;a.png\n"
    url = send_cases(curator, version.benchmark, {"top/cases.csv": table, "top/a.png": picture()})
    page = curator.get(url)
    assert [case.key for case in page.context["comparison"].added] == ["0019"]
    assert version.benchmark.draft() is None
    assert "Reworded" in page.text
    assert "<b>Fresh" not in page.text
    assert curator.get(compact_html(page).split('class="thumbnail" src="')[1].split('"')[0]).status_code == 200
    curator.post(url)
    curator.post(url)
    assert version.benchmark.draft().cases.count() == 5


def test_a_bad_row_in_a_zip_is_named(curator, version):
    row = {"id": "1", "category": "a", "instruction": "Do.", "source": "gone.png"}
    url = send_cases(curator, version.benchmark, {"cases.jsonl": json.dumps(row)})
    assert "cases.jsonl, line 1: gone.png cannot be read" in curator.get(url).text


def test_a_known_benchmark_is_imported_from_the_admin(curator, fake, hub):
    hub(lambda repo, local_dir, **options: downloads.gedit(local_dir))
    url = curator.post(reverse("admin:import-known"), {"name": "gedit"}).url
    drain()
    assert "Imported gedit, version 1: 6 cases" in curator.get(url).text
    assert CaseImport.objects.get().state == "done"
    assert Board.objects.count() == 2
    assert Benchmark.objects.get().licence == "MIT"


def test_a_benchmark_can_be_made_from_nothing(curator, fake):
    fields = {"name": "Mine", "slug": "mine", "protocol": "gedit", "download": "all"}
    curator.post(reverse("admin:benchmarks_benchmark_add"), fields)
    benchmark = Benchmark.objects.get()
    assert curator.get("/").status_code == 200
    assert curator.get("/benchmarks/mine/").status_code == 404
    table = "id,category,instruction,source\n1,a,Do.,a.png\n"
    curator.post(send_cases(curator, benchmark, {"cases.csv": table, "a.png": picture()}))
    assert curator.freeze(benchmark).version.protocol_key == "gedit"


def test_needs_a_look_lists_reports_twins_and_cases_that_tell_no_models_apart(curator, client, ada, board, fake):
    fake.meddle = lambda request: Scored(
        dict.fromkeys(request.question.keys, request.outputs[0].load().getpixel((0, 0))[0] / 50)
    )
    judged(ada, board, outputs("A", (0, 5, 0, 3)) | outputs("B", (1, 4, 5, 3)) | outputs("C", (0, 5, 0, 3)))
    benchmark, photo = board.version.benchmark, Image.fromarray(data.astronaut())
    client.post(f"/cases/{board.version.cases.last().pk}/report/", {"text": "The <thing> is not there."})
    *_, third, fourth = curator.start(benchmark).cases.all()
    curator.edit(third, source=as_file(encoded(photo), "a.png"))
    curator.edit(fourth, source=as_file(encoded(photo.resize((300, 300)), "JPEG", quality=40), "b.jpg"))

    url = reverse("admin:review", args=[benchmark.pk])
    page = curator.get(url)
    [unanimous], [report] = page.context["boards"], page.context["reports"]
    groups = [unanimous.failed, unanimous.passed, *page.context["duplicates"]]
    assert [[case.key for case in group] for group in groups] == [["0001"], ["0002"], ["0003", "0004"]]
    assert "The &lt;thing&gt; is not there." in page.text
    assert not curator.post(url, {"close": report.pk}, follow=True).context["reports"]
