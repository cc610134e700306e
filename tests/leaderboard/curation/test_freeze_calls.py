"""The judge's calls are limited for each case, and counted before a freeze."""

import pytest

from editrank.errors import RefusalError
from judging.models import Verdict
from leaderboard.curation.freezing import freeze_forecast
from tests.support.files import outputs
from tests.support.flows import drain, imported, judged
from tests.support.rich_cases import SMALLEST, write_rich


def with_checklists(folder, count):
    dimensions = "".join(f"  - {{key: list{number}, label: L{number}, checklist: checks}}\n" for number in range(count))
    row = {"id": "1", "category": "a", "source": "1.png", "instruction": "Do.", "checks": ["Is it red?"] * 30}
    return write_rich(folder, [row], SMALLEST + dimensions)


def test_a_case_may_take_only_so_many_calls(fake, tmp_path):
    imported(with_checklists(tmp_path / "three", 3))
    with pytest.raises(RefusalError, match=r"line 1: This case takes 121 calls .* the limit is 100"):
        imported(with_checklists(tmp_path / "four", 4))


def test_the_count_before_a_freeze_is_what_the_freeze_causes(board, ada, curator, site):
    site.EDITRANK_UNCHANGED_ROW = True
    judged(ada, board, outputs("Alpha"))
    judged(ada, board, outputs("Beta"))
    benchmark = board.version.benchmark
    curator.edit(curator.start(benchmark).cases.get(key="0004"), instruction="Another task.")
    curator.freeze(benchmark)

    draft = curator.start(benchmark)
    curator.edit(draft.cases.get(key="0001"), instruction="A new task, which only the unedited source answers.")
    curator.edit(draft.cases.get(key="0002"), source_prompt="A caption that the judge reads.")
    [calls] = freeze_forecast(draft).calls
    assert calls.for_an_entry == 4
    assert calls.at_freeze == 1 + 3
    assert calls.daily_cap is None

    before = Verdict.objects.count()
    curator.freeze(benchmark)
    drain()
    assert Verdict.objects.count() - before == calls.at_freeze
