"""The gallery, a case's page and the report form: whose edit they show, by which score, and as of when."""

import html
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.cache import caches
from django.utils import timezone
from PIL import Image

from benchmarks.models import Benchmark
from benchmarks.services.assets import delete_unused
from editrank.judges.base import Scored
from leaderboard.entries import deleting
from leaderboard.models import Board, CaseReport
from leaderboard.operations.upkeep import unused_assets
from leaderboard.uploads import receiving
from tests.support.crowd import add_entry
from tests.support.files import encoded, outputs, write_benchmark
from tests.support.flows import as_file, drain, fresh, imported, judged, stored_files
from tests.support.pages import compact_html

FIRST, SECOND, _, _ = outputs()


def get(client, board, case=None, **query):
    """The gallery, or the page of the case with this key."""
    caches["pages"].clear()
    path = f"{board.version.cases.get(key=case).pk}/" if case else ""
    return client.get(f"/boards/{board.pk}/cases/{path}", query)


def shown_models(page):
    return [edit.entry.submission.name for _, _, edit in page.context["cases"]]


def report_address(page):
    return html.unescape(re.search(r'href="([^"]*/report/[^"]*)"', page.text)[1])


@pytest.fixture
def board_with_baseline(fake, site, tmp_path):
    """A board on which the unedited original gets the top score on every case."""
    site.EDITRANK_UNCHANGED_ROW = True

    def reward_copies(request):
        if request.source.sha256 == request.outputs[0].sha256:
            return Scored(dict.fromkeys(request.question.keys, 5))
        return None

    fake.meddle = reward_copies
    board = imported(write_benchmark(tmp_path / "toy"))
    drain()
    return board


def test_a_card_shows_the_original_beside_the_best_ranked_edit_and_names_its_model(client, ada, board):
    leader = judged(ada, board, outputs("Alpha", (5, 5, 5, None)))
    other = judged(ada, board, outputs("Beta", (1, 1, 1, 1)))
    case = board.version.cases.first()

    page = get(client, board)
    assert shown_models(page) == ["Alpha", "Alpha", "Alpha", "Beta"]
    assert f"/cases/{case.pk}/source/small.jpg" in page.text
    assert f"/entries/{leader.pk}/cases/{case.pk}/output/small.jpg" in page.text
    assert f'/cases/{case.pk}/?entry={leader.pk}"' in page.text
    assert "<span>Edit by Alpha</span><b>3.75</b>" in compact_html(page)

    assert shown_models(get(client, board, entry=other.pk)) == ["Beta"] * 4
    assert "No output" in get(client, board, entry=leader.pk).text

    Benchmark.objects.update(download="instructions")
    assert "/source/" not in get(client, board).text


def test_a_private_entrys_link_shows_its_own_pictures_and_only_to_those_who_see_it(client, ada, board):
    leader = judged(ada, board, outputs("Leader", (5, 5, 5, 5)))
    private = judged(ada, board, outputs("Secret", (1, 1, 1, None)), private=True)

    client.force_login(ada)
    entry_page = client.get(private.get_absolute_url()).text
    address = re.search(r'href="([^"]*)">See the pictures', entry_page)[1]
    page = client.get(address)
    assert shown_models(page) == ["Secret"] * 4
    assert f"/entries/{private.pk}/cases/" in page.text
    assert f"/entries/{leader.pk}/cases/" not in page.text
    assert "No output" in page.text

    client.logout()
    assert client.get(address).status_code == 404


def test_a_change_map_is_drawn_once_and_is_deleted_with_its_output(client, ada, board, monkeypatch):
    entry = judged(ada, board, outputs("Secret"), private=True)
    address = f"/entries/{entry.pk}/cases/{board.version.cases.first().pk}/change.jpg"

    client.force_login(ada)
    drawn = client.get(address).getvalue()
    monkeypatch.delattr("leaderboard.views.media.change_map")
    assert client.get(address).getvalue() == drawn

    client.logout()
    assert client.get(address).status_code == 404

    deleting.delete(entry.submission)
    delete_unused(unused_assets(), grace=timedelta())
    assert not stored_files("derived")


def test_the_scores_follow_the_pages_metric(client, ada, board):
    judged(ada, board, outputs(scores=(4, 4, 4, 4)))
    Board.objects.update(headline="strict")

    for query, name, score in [
        ({}, "strict score", 2.6),
        ({"sort": "overall"}, "overall score", 3.25),
        ({"sort": "naturalness"}, "Naturalness score", 1),
    ]:
        cards = get(client, board, **query)
        _, average, edit = cards.context["cases"][0]
        case = get(client, board, "0001", **query)
        assert [average, edit.score, case.context["case_score"]] == pytest.approx([score] * 3)
        assert f"the {name} on one case" in cards.text
        assert f"the {name} on this case" in case.text


def test_a_case_opens_on_a_real_edit_unless_another_is_asked_for(client, ada, board_with_baseline, tmp_path):
    board = board_with_baseline
    baseline = board.entries.get()
    assert "result" not in get(client, board, "0001").context

    copy = encoded(Image.open(tmp_path / "toy/source/add-0001.png"), "BMP")
    judged(ada, board, outputs("Alpha") | {FIRST: copy})
    judged(ada, board, outputs("Beta-Large", (2, 2, 2, 2)))
    beta = judged(ada, board, outputs("Beta", (1, 1, 1, 1)))

    def opens_on(case, **query):
        return get(client, board, case, **query).context["entry"].submission.name

    assert opens_on("0001") == "Beta-Large"
    assert opens_on("0002") == "Alpha"
    assert opens_on("0002", entry=beta.pk) == "Beta"
    assert opens_on("0002", model="beta") == "Beta"
    assert opens_on("0001", model="alp") == "Alpha"
    assert opens_on("0001", entry=baseline.pk) == baseline.submission.name
    assert opens_on("0001", model=baseline.submission.name[:6]) == baseline.submission.name


def test_disagreement_leaves_out_the_baseline_and_unusable_outputs(client, ada, board_with_baseline):
    board = board_with_baseline
    judged(ada, board, outputs("Alpha", (None, 4, 0, 3)) | {SECOND: b"not a picture"})
    judged(ada, board, outputs("Beta", (4, 4, 0, 4)))

    cards = get(client, board, order="divisive").context["cases"]
    assert [case.key for case, _, _ in cards] == ["0004", "0001", "0002", "0003"]


def test_a_past_view_has_the_models_and_outputs_of_its_time(client, ada, board):
    alpha = judged(ada, board, outputs("Alpha", (None, 3, 3, 3)))
    past = {"at": timezone.now().isoformat(), "sort": "overall"}

    addition = receiving.receive(ada, board, as_file({FIRST: outputs()[FIRST]}), alpha.submission)
    drain("intake")
    receiving.confirm(fresh(addition), {"Alpha": "Alpha"})
    drain()
    beta = judged(ada, board, outputs("Beta", (5, 5, 5, 5)))
    assert get(client, board, "0001", entry=alpha.pk).context["result"].status == "ok"

    cards = get(client, board, **past)
    case = get(client, board, "0001", **past)
    assert shown_models(cards) == ["Alpha"] * 4
    assert case.context["entry"] == alpha
    assert case.context["result"].status == "missing"
    assert "Beta" not in case.text
    assert "/output/" not in case.text
    assert client.get(report_address(case)).context["result"].status == "missing"
    assert "not among the models of that date" in get(client, board, "0001", entry=beta.pk, **past).text


@pytest.mark.parametrize("case", [None, "0002"])
def test_a_past_view_says_so_and_stays_in_every_link_and_form(client, board, case):
    add_entry(board, "Alpha", 0.7)
    add_entry(board, "Beta", 0.5)
    page = compact_html(get(client, board, case, at="2999-01-01", sort="strict"))
    assert "as they stood on 1 Jan 2999" in page
    assert '<input type="hidden" name="sort" value="strict"><input type="hidden" name="at" value="2999-01-01">' in page

    links = re.findall(rf'href="((?:\?|/boards/{board.pk}/cases/|/cases/\d+/report/)[^"]*)"[^>]*>([^<]*)', page)
    queries = [parse_qs(urlsplit(html.unescape(link)).query) for link, text in links if text != "See today's"]
    assert len(queries) > 5
    assert all((query["at"], query["sort"]) == (["2999-01-01"], ["strict"]) for query in queries)


def test_the_report_form_shows_the_output_and_tells_the_curator_which_it_was(client, ada, board):
    judged(ada, board, outputs("Alpha", (5, 5, 5, 5)))
    entry = judged(ada, board, outputs("Beta"))
    case = board.version.cases.get(key="0001")
    address = report_address(get(client, board, "0001", entry=entry.pk, sort="overall"))

    form = compact_html(client.get(address))
    assert f"/entries/{entry.pk}/cases/{case.pk}/output/small.jpg" in form
    assert "<dd>2.75</dd>" in form
    assert "<dt>Naturalness</dt><dd>2.00</dd>" in form

    sent = client.post(address, {"text": "Too low."})
    assert sent.url == f"/boards/{board.pk}/cases/{case.pk}/?entry={entry.pk}&sort=overall"
    text = CaseReport.objects.get(entry=entry).text
    assert text.startswith(f"Too low.\n\nAbout the output of Beta (entry {entry.pk}).")
    assert "Naturalness 2.00" in text


def test_a_private_output_is_reported_only_by_those_who_see_it_and_stays_unnamed(client, ada, board):
    entry = judged(ada, board, outputs("Secret"), private=True)
    address = f"/cases/{board.version.cases.first().pk}/report/?entry={entry.pk}"
    assert client.get(address).status_code == 404

    client.force_login(ada)
    client.post(address, {"text": "Too low."})
    assert f"About the output of entry {entry.pk}." in CaseReport.objects.get().text
