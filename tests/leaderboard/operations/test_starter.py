from benchmarks.models import Benchmark
from leaderboard.models import Board, Entry
from leaderboard.operations.starter import install_starter
from tests.support.flows import drain, judged


def test_the_starter_is_made_once_really_judged_and_its_sample_is_complete(fake, ada, site):
    site.EDITRANK_UNCHANGED_ROW = True
    install_starter()
    install_starter()
    board = Board.objects.get()
    assert board.version.cases.count() == 16
    assert board.version.categories.count() == 4
    assert Entry.objects.filter(submission__editor__is_example=True, standing=None).count() == 3
    drain()
    assert Entry.objects.exclude(standing=None).count() == 3
    assert fake.calls == 48
    sample = judged(ada, board, Benchmark.objects.get().sample_outputs.read())
    assert sample.standing.judged == 16
    assert fake.calls == 64
