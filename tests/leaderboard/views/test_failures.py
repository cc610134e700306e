"""What an entry's page says goes wrong, and the cases that it leads to."""

import html
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.crowd import add_entry
from tests.support.files import outputs, picture
from tests.support.flows import judged


def counts(page, side="own"):
    modes = [getattr(failure, side) for failure in page.context["failures"].overall]
    return {mode.key: (len(mode.cases), len(mode.among)) for mode in modes}


def gallery_keys(page):
    return [case.key for case, _, _ in page.context["cases"]]


def test_the_shares_stand_beside_the_leaders_with_their_thresholds(client, ada, bob, board):
    leader = judged(bob, board, outputs("Beta", (4, 4, 4, 2)))
    files = outputs("Alpha", (1, 4, 3, None))
    files["outputs/Alpha/images/remove/0003.png"] = picture(seed="source/remove-0003.png")
    entry = judged(ada, board, files)

    page = client.get(entry.get_absolute_url())
    assert counts(page) == {
        "no_edit": (1, 3),
        "not_followed": (1, 3),
        "damaged": (1, 3),
        "unnatural": (1, 3),
        "missing": (1, 4),
    }
    assert counts(page, "rival")["unnatural"] == (3, 4)
    assert page.context["failures"].rival_title == "Leader"
    assert "Naturalness under 2.5" in page.text

    leaders_page = client.get(leader.get_absolute_url())
    assert leaders_page.context["failures"].rival.entry == entry
    assert leaders_page.context["failures"].rival_title == "Runner-up"
    assert "missing" not in counts(leaders_page)


def test_each_share_leads_to_exactly_its_cases_also_for_a_private_entry(client, ada, bob, board):
    judged(bob, board, outputs("Beta", (4, 4, 4, 2)))
    judged(bob, board, outputs("Hidden", (5, 5, 5, 5)), private=True)
    entry = judged(ada, board, outputs("Alpha", (1, 4, 2, 2)), private=True)
    client.force_login(ada)
    page = client.get(entry.get_absolute_url())
    assert "Hidden" not in page.text

    links = re.findall(r'href="([^"]*failure=[^"]*)"\s+title="(\d+) of', page.text)
    keys_by_link = {html.unescape(link): gallery_keys(client.get(html.unescape(link))) for link, _ in links}
    assert [len(keys) for keys in keys_by_link.values()] == [int(count) for _, count in links]

    own_link = f"/boards/{board.pk}/cases/?entry={entry.pk}&failure=not_followed"
    assert keys_by_link[f"{own_link}#cases"] == ["0001", "0003", "0004"]
    assert keys_by_link[f"{own_link}&category=remove#cases"] == ["0003", "0004"]

    case = board.version.cases.get(key="0003")
    near = client.get(own_link.replace("/cases/", f"/cases/{case.pk}/")).context["near_cases"]
    assert (near["number"], near["count"]) == (2, 3)

    client.force_login(bob)
    assert client.get(own_link).status_code == 404


def test_a_way_to_fail_is_the_leaders_unless_an_entry_is_chosen(client, ada, board):
    address = f"/boards/{board.pk}/cases/"
    assert gallery_keys(client.get(address, {"failure": "damaged"})) == []

    judged(ada, board, outputs("Alpha", (1, 1, 1, 1)))
    judged(ada, board, outputs("Beta", (4, 4, 4, 2)))
    assert gallery_keys(client.get(address, {"failure": "damaged"})) == ["0004"]
    assert client.get(address, {"failure": "nonsense"}).status_code == 404


def test_the_only_entry_has_no_rival_and_more_entries_take_no_more_queries(client, ada, board):
    entry = judged(ada, board, outputs())
    assert client.get(entry.get_absolute_url()).context["failures"].rival is None

    query_counts = []
    for names in ("A", "BCDEF"):
        for name in names:
            add_entry(board, name, 0.9)
        client.get(entry.get_absolute_url())
        with CaptureQueriesContext(connection) as queries:
            client.get(entry.get_absolute_url())
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
