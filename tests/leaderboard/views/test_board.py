import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leaderboard.boards.opening import refresh_boards
from tests.support.crowd import add_entry
from tests.support.files import outputs
from tests.support.flows import drain, judged, queued

URL = "/benchmarks/toy/leaderboard/"


@pytest.fixture
def filled(ada, board):
    board.headline = "overall"
    board.save()
    judged(ada, board, outputs("Adder", (5, 5, 2, 2)) | outputs("remover", (0, 0, 4, 4)) | outputs("Twin", (2,) * 4))
    return board


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [(1, "Adder"), (2, "remover"), (2, "Twin")]),
        ("?category=remove", [(1, "remover"), (2, "Adder"), (2, "Twin")]),
        ("?category=add&sort=naturalness", [(1, "remover"), (2, "Twin"), (3, "Adder")]),
        ("?sort=model&order=desc", [(2, "Twin"), (2, "remover"), (1, "Adder")]),
        ("?sort=nonsense&order=up", [(1, "Adder"), (2, "remover"), (2, "Twin")]),
    ],
)
def test_ranks_by_category_and_sorts_by_any_column(client, filled, query, expected):
    assert [(row.place, row.name) for row in client.get(URL + query).context["rows"]] == expected


def test_names_its_version_judge_and_scale(client, filled):
    page = client.get(URL).text
    assert all(text in page for text in ("Version <b>1</b>", filled.judge.fingerprint, "0 to 5", "3.50"))
    assert client.get(URL + "?category=nope").status_code == 404


def test_an_entry_with_the_judge_is_listed_without_a_rank(client, ada, board):
    entry = queued(ada, board, outputs())
    context = client.get(URL).context
    assert context["rows"] == []
    assert context["unranked"] == [entry]


def test_a_name_stays_text_in_the_page_and_the_plot(client, ada, board):
    judged(ada, board, outputs("<b onclick=x>&"))
    response = client.get(URL)
    assert "<b onclick" not in response.text
    assert response.context["plot"].figure["data"][0]["text"] == ["&lt;b onclick=x&gt;&amp;"]


@pytest.mark.parametrize("url", [URL, "/"])
def test_queries_do_not_grow_with_entries_and_read_no_verdict(client, ada, filled, url):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get(url)
        return [query["sql"] for query in captured]

    queries()  # A version's categories are read only once.
    queued(ada, filled, outputs("Waiting"))
    before = queries()
    judged(ada, filled, outputs("More") | outputs("Yet more"))
    queued(ada, filled, outputs("Late") | outputs("Later"))
    assert len(queries()) == len(before)
    assert not [sql for sql in before if "judging_verdict" in sql]


def test_a_replaced_board_keeps_its_address(client, filled, fake):
    fake.revision = 2
    refresh_boards()
    assert "This board stays up" in client.get(URL).text
    drain()
    assert client.get(URL).context["board"] != filled
    old = client.get(filled.get_absolute_url())
    assert "retired" in old.text
    assert len(old.context["rows"]) == 3


def test_a_row_describes_its_model_and_every_column_explains_itself(client, board):
    details = {"organisation": "<Lab>", "weights_url": "https://example.org/", "size": 20}
    add_entry(board, "Alpha", 0.5, **details)
    page = client.get(URL + "?sort=strict").text

    assert "<bdi>&lt;Lab&gt;</bdi> &middot; <bdi>Open weights</bdi> &middot; <bdi>20B</bdi>" in page
    assert "<small>Counts an edit only as far as it followed the instruction</small>" in page

    buttons = re.findall(r'popovertarget="(about-[^"]+)"', page)
    assert len(buttons) == 11
    assert buttons == re.findall(r'id="(about-[^"]+)"', page)


def test_the_tabs_the_categories_and_the_compare_form_keep_the_time(client, board):
    add_entry(board, "Alpha", 0.5)
    page = client.get(URL + "?sort=strict&at=2999-01-01").text

    for ending in ("compare/?sort=strict&amp;at=2999-01-01", "cases/?sort=strict&amp;at=2999-01-01"):
        assert f'{ending}"' in page
    assert '"?sort=strict&amp;at=2999-01-01&amp;category=add"' in page
    assert 'name="at" value="2999-01-01"' in page.split('compare/">')[1].split("</form>")[0]
