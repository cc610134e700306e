"""A zip of a known benchmark that is not the set which its authors published."""

from benchmarks.models import Benchmark
from benchmarks.services.drafts import empty_draft
from editrank.cases.sources import NOT_THE_PUBLISHED_SET
from editrank.protocols import get_protocol
from leaderboard.curation import case_imports
from tests.support import downloads
from tests.support.flows import as_file, drain, fresh


def test_the_warning_becomes_the_note_for_visitors(fake, curator, ada, tmp_path):
    folder = downloads.unieditbench(tmp_path / "set")
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    benchmark = Benchmark.objects.create(slug="part", name="Part")
    empty_draft(benchmark, get_protocol("unieditbench-image"))

    job = case_imports.receive_zip(benchmark, as_file(files), ada)
    drain()
    case_imports.apply(fresh(job))

    assert f">{NOT_THE_PUBLISHED_SET}: it has" in curator.curate(benchmark).text
