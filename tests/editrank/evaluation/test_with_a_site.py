"""The library beside a site: it must give the same figures, and can fetch from it and submit to it."""

from dataclasses import replace

import pytest

import editrank
from editrank.results.ranking import rank_results
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Entry
from leaderboard.standings import tables
from leaderboard.standings.comparisons import StoredScores
from tests.support import downloads
from tests.support.editing import editor, scoring
from tests.support.files import write_benchmark
from tests.support.flows import drain, imported, judged


def uneven(image, instruction):
    return scoring(sum(instruction.encode()) % 6, seed=instruction)


def twelve_cases(folder):
    return write_benchmark(folder, [(("add", "Add", "remove")[number % 3], str(number)) for number in range(12)])


def files_of(result, out):
    return {str(path.relative_to(out)): path.read_bytes() for path in result.folder.rglob("*.*")}


@pytest.mark.parametrize("write", [twelve_cases, downloads.unicbench, downloads.gedit, downloads.ineditbench])
def test_the_same_outputs_get_the_boards_scores_and_intervals(fake, ada, tmp_path, write):
    folder = write(tmp_path / "bench")
    board = imported(folder)
    result = editrank.evaluate(uneven, folder, "fake", out=tmp_path / "run")

    judged(ada, board, files_of(result, tmp_path / "run"))
    [row] = tables.table(board).ranked

    assert result.judge.fingerprint == board.judge.fingerprint
    assert result.benchmark.find_digest() == board.version.digest
    assert result.overall == row.entry.standing.overall
    assert result.dimensions == row.entry.standing.dimensions
    assert result.figures == row.figures.scores
    for key, score in row.figures.scores.items():
        assert (result.intervals[key] or (None, None)) == (score.low, score.high)


@pytest.mark.parametrize("headline", ["overall", "strict"])
def test_the_same_outputs_get_the_boards_ranks_and_comparison(fake, ada, tmp_path, headline):
    folder = twelve_cases(tmp_path / "bench")
    board = imported(folder)
    benchmark = replace(editrank.load_benchmark(folder), headline=headline)
    results = []
    for name, model in (("Uneven", uneven), ("Steady", editor(4))):
        results.append(editrank.evaluate(model, benchmark, "fake", name=name, out=tmp_path / name))
        judged(ada, board, files_of(results[-1], tmp_path / name))

    rows = {row.name: row for row in tables.table(board, tables.View(metric=headline)).ranked}
    ranks = {row.result.name: (row.place, row.best, row.worst) for row in rank_results(results).rows}
    assert ranks == {name: (row.place, row.best, row.worst) for name, row in rows.items()}

    comparison = results[1].compare(results[0])
    entries = {rows[name].standing: rows[name].entry for name in ("Uneven", "Steady")}
    stored = StoredScores(board, tables.View(), entries)
    [record], _ = stored.case_by_case([case.pk for case in board.version.cases_in(board.language)], headline)
    assert (comparison.wins, comparison.ties, comparison.losses) == record
    for key, difference in comparison.differences.items():
        [on_board] = stored.line("", None, key).differences
        assert difference.value == pytest.approx(on_board.value, abs=1e-9)
        assert difference.margin == on_board.margin


def test_a_sites_benchmark_is_fetched_once_and_a_result_goes_back_to_it(live_server, board, ada, caplog, monkeypatch):
    monkeypatch.setattr("editrank.client.submitting.sleep", lambda seconds: drain())
    benchmark = editrank.load_benchmark("toy", site=live_server.url)
    assert "keeps back" not in caplog.text
    result = editrank.evaluate(editor(4), benchmark, "fake", name="Mine", settings={"seed": 7})

    entry = result.submit(site=live_server.url, token=create_token(ada, "x")[1], label="step 2000")
    submission = Entry.objects.get().submission
    assert entry["scores"]["overall"] == result.overall
    assert entry["visibility"] == "private"
    assert submission.name == "Mine (step 2000)"
    assert submission.settings == "seed=7"

    monkeypatch.delattr("editrank.client.site.Site.download")
    assert len(editrank.load_benchmark("toy", site=live_server.url)) == 4

    with pytest.raises(editrank.InputError, match="covers 2 of 4 cases"):
        editrank.evaluate(editor(4), benchmark, "fake", limit=2).submit(site=live_server.url)


def test_targets_that_a_site_keeps_back_are_mentioned(live_server, fake, tmp_path, caplog):
    table = write_benchmark(tmp_path / "toy") / "cases.jsonl"
    table.write_text(table.read_text().replace('"id": "0002"', '"id": "0002", "target": "source/add-0001.png"'))
    imported(table.parent)

    editrank.load_benchmark("toy", site=live_server.url)
    assert "scores here can differ" in caplog.text


def test_sources_that_a_site_keeps_back_are_refused(live_server, fake, tmp_path):
    imported(write_benchmark(tmp_path / "toy"), download="instructions")
    with pytest.raises(editrank.RefusalError, match="does not offer the sources of toy"):
        editrank.load_benchmark("toy", site=live_server.url)
