"""A file of verdicts spares a judge every question that it has answered, however it was called."""

import json

import pytest

import editrank
from editrank.evaluation.bundle_results import estimate_bundle, score_bundle
from editrank.evaluation.edits import make_edit
from editrank.evaluation.judge_sources import judge_for
from editrank.hashing import digest
from editrank.judges.base import Failed
from editrank.judges.scoring import request_key
from editrank.judges.verdicts import FILE_NAME, VerdictFile
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS
from editrank.outputs.check import check_bundle
from editrank.outputs.report import expected_of
from tests.support.editing import editor, scoring
from tests.support.files import noise
from tests.support.judge_server import served


def no_progress(done, total):
    pass


def test_the_scores_of_a_whole_output_are_read_as_an_earlier_release_wrote_them(backend, tmp_path):
    judge = editrank.load_judge("fake", "unicbench")
    edit = make_edit(judge.protocol, noise(), scoring(3), "Do.")
    key = digest([request_key(judge.fingerprint, request) for request in edit.requests(judge.protocol)])
    scores = {"if": 1, "nc": 2, "vq": 3}
    (tmp_path / FILE_NAME).write_text("\n" + json.dumps([key, scores]))

    [outcome] = judge.outcomes_of([edit], VerdictFile(tmp_path / FILE_NAME, judge.facts))
    assert outcome.scores == scores
    assert backend.calls == 0


def test_a_failure_is_not_stored_and_the_other_answers_about_its_output_are(backend, tmp_path):
    judge = editrank.load_judge("fake", "unicbench")
    edit = make_edit(judge.protocol, noise(), scoring(3), "Do.")
    backend.meddle = lambda request: Failed("No reply.") if request.question.key == "vq" else None
    assert judge.outcomes_of([edit], VerdictFile(tmp_path / FILE_NAME, judge.facts)) == [Failed("No reply.")]

    asked = []
    backend.meddle = lambda request: asked.append(request.question.key)
    [outcome] = judge.outcomes_of([edit], VerdictFile(tmp_path / FILE_NAME, judge.facts))
    assert asked == ["vq"]
    assert set(outcome.scores) == {"if", "nc", "vq"}


def test_a_judge_and_its_server_share_a_folders_verdicts(judge, backend, toy, tmp_path):
    with served(judge) as url:
        editrank.evaluate(editor(3), toy, judge, out=tmp_path / "run", limit=4)
        editrank.evaluate(editor(3), toy, url, out=tmp_path / "run", limit=8)
    assert backend.calls == 8

    editrank.evaluate(editor(3), toy, judge, out=tmp_path / "run")
    assert backend.calls == 12


def test_a_file_that_cannot_be_written_is_named(judge, tmp_path):
    (tmp_path / "file").touch()
    store = VerdictFile(tmp_path / "file" / FILE_NAME, judge.facts)
    with pytest.raises(editrank.RefusalError, match="The scores cannot be saved in"):
        judge.outcomes_of([make_edit(judge.protocol, noise(), scoring(3), "Do.")], store)


def test_a_folder_is_estimated_and_scored_again_without_loading_the_judge(judge, toy, tmp_path):
    evaluated = editrank.evaluate(editor(3), toy, judge, out=tmp_path / "run")
    unloaded = judge_for(toy, "fake")

    with open_path(tmp_path / "run", LOCAL_LIMITS) as bundle:
        outputs = (bundle, check_bundle(bundle, expected_of(toy), LOCAL_LIMITS, no_progress), toy)
        before = estimate_bundle(*outputs, unloaded, VerdictFile.in_cache(judge.facts), baseline=False)
        score_bundle(*outputs, judge, VerdictFile.in_cache(judge.facts), no_progress, baseline=False)
        after = estimate_bundle(*outputs, unloaded, VerdictFile.in_cache(judge.facts), baseline=False)
        [result], _ = score_bundle(*outputs, unloaded, VerdictFile.in_cache(judge.facts), no_progress, baseline=False)

    assert before.calls == 12
    assert after.calls == 0
    assert after.stored == 12
    assert result.overall == evaluated.overall
    assert unloaded.model.backend is None
