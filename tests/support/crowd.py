"""Many entries with made-up scores, stored as real ones are but without any judging."""

import numpy as np
from django.utils import timezone

from judging.models import Run
from leaderboard.models import Editor, Entry, Output
from leaderboard.standings.results import EntryCaseResult, store_results


def add_entry(board, name, skill, **details):
    """Each output is the case's own source. `skill` is a share of the scale, or a function from a case to one."""
    protocol, cases = board.version.protocol, list(board.version.cases_in(board.language))
    editor, _ = Editor.objects.get_or_create(key=name.lower(), defaults={"name": name})
    submission = editor.submissions.create(
        version=board.version, language=board.language, published_at=timezone.now(), **details
    )
    Output.objects.bulk_create(
        Output(submission=submission, case=case, path="x", asset_id=case.source_id) for case in cases
    )
    chance, results = np.random.default_rng(list(name.encode())), []
    for case in cases:
        keys, share = protocol.keys_for(case.extras), skill(case) if callable(skill) else skill
        scores = protocol.scale.low + chance.normal(share, 0.1, len(keys)).clip(0, 1) * (
            protocol.scale.high - protocol.scale.low
        )
        results.append(EntryCaseResult(protocol, case, "ok", dict(zip(keys, scores.tolist(), strict=True))))
    run = Run.objects.create(judge=board.judge, owner_key="crowd", state=Run.State.DONE)
    entry = Entry.objects.create(submission=submission, board=board, run=run)
    store_results(entry, results)
    return entry
