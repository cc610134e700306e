from dataclasses import replace

import pytest

from editrank.judges import built_in_judges
from editrank.judges.students import HASH_START
from leaderboard.standings import caveats


@pytest.mark.parametrize(("seen", "words"), [(0, None), (1, "1 of the 4 cases"), (4, "all 4 cases")])
def test_a_board_says_when_its_judge_was_trained_on_its_cases(board, client, monkeypatch, seen, words):
    hashes = frozenset(case.source_id[:HASH_START] for case in board.version.cases.all()[:seen])
    monkeypatch.setitem(built_in_judges(), "fake", replace(built_in_judges()["fake"], trained_on=hashes))
    caveats._cases_seen.cache_clear()

    for address in (board.get_absolute_url(), "/judges/fake/"):
        page = client.get(address).text
        assert ("It was trained on" in page) == bool(words)
        assert not words or words in page
    caveats._cases_seen.cache_clear()


def test_a_judges_page_begins_with_its_verdict_and_limits(site, client):
    page = client.get("/judges/lite/").text

    assert page.index("Can you trust it?") < page.index("224 pixels") < page.index("Does it agree with people?")
    assert page.index("Technical details") < page.index("editrank agreement")
