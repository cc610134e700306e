"""The page of one model."""

import pytest

from leaderboard.models import Board, Submission
from tests.support.crowd import add_entry


@pytest.mark.parametrize("headline", ["overall", "strict"])
def test_the_page_leads_with_the_headline_and_plots_the_revisions_that_one_may_see(client, ada, board, headline):
    Board.objects.filter(pk=board.pk).update(headline=headline)
    add_entry(board, "Rival", 0.5)
    first, private, last = (
        add_entry(board, "MyEdit", skill, label=label) for label, skill in (("v1", 0.3), ("secret", 0.5), ("v2", 0.8))
    )
    Submission.objects.filter(pk=private.submission_id).update(published_at=None)
    editor = first.submission.editor

    page = client.get(editor.get_absolute_url())
    [(profile, plot)] = page.context["cards"]
    [(older, _), (newer, _)] = plot.rows
    assert profile.score == profile.row.figures.scores[headline]
    assert newer.score == profile.score
    assert [older.name, newer.name] == ["MyEdit (v1)", "MyEdit (v2)"]
    assert plot.figure["data"][0]["y"] == [older.score.value, newer.score.value]
    assert f"compare/?entry={first.pk}&amp;entry={last.pk}" in page.text
    assert "secret" not in page.text

    editor.owners.add(ada)
    client.force_login(ada)
    [(_, plot)] = client.get(editor.get_absolute_url()).context["cards"]
    assert [revision.entry for revision, _ in plot.rows] == [first, private, last]
