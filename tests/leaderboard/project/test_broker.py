import pytest

from leaderboard.project.celery import app as celery_app
from tests.support.flows import messages


@pytest.mark.one_machine
def test_messages_keep_their_queue_and_order_and_a_damaged_one_is_dropped(site):
    (site.EDITRANK_DATA / "queue/0_cut.judge-1.msg").write_text('{"bo')
    for number in (1, 2):
        celery_app.send_task("judging.tasks.work", args=[number], queue="judge-1")
    celery_app.send_task("leaderboard.tasks.advance_upload", args=["x"])
    assert [arguments for _, arguments in messages("judge-1")] == [[1], [2]]
    assert [arguments for _, arguments in messages("intake")] == [["x"]]
    assert not list((site.EDITRANK_DATA / "queue").iterdir())
