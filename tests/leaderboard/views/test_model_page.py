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
    assert profile.score == plot.rows[-1].revision.score == profile.row.figures.scores[headline]
    assert [row.revision.name for row in plot.rows] == ["MyEdit (v1)", "MyEdit (v2)"]
    assert 0 <= float(plot.rows[0].point[:-1]) < float(plot.rows[1].point[:-1]) <= 100
    assert f"compare/?entry={first.pk}&amp;entry={last.pk}" in page.text
    assert "secret" not in page.text

    editor.owners.add(ada)
    client.force_login(ada)
    [(_, plot)] = client.get(editor.get_absolute_url()).context["cards"]
    assert [row.revision.entry for row in plot.rows] == [first, private, last]
