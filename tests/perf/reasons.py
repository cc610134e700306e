"""What the judge's reasons cost the gallery, with 20 entries of 1,100 cases.

    python -m tests.perf.reasons

Each time is also given as a multiple of the gallery's before the judge gave any reasons.
"""

import json

from tests.perf.pages import CLIENT, SCRATCH, milliseconds  # This starts an empty site, so it comes first.

# isort: split
from django.core.cache import caches
from django.core.management import call_command

from judging.models import Job, Verdict
from leaderboard.operations.installation import migrate
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import imported

SENTENCE = "The object is gone, but its shadow stays on the ground, and the wall behind it is blurred. "


def main():
    migrate()
    call_command("collectstatic", interactive=False, verbosity=0)
    board = imported(write_benchmark(SCRATCH / "big", [(f"kind{n % 22}", str(n)) for n in range(1100)]))
    cases = list(board.version.cases.all())
    [question] = board.version.protocol.questions

    for number in range(20):
        run = add_entry(board, f"Model {number}", 0.5).run
        keys = [f"{number}-{case.pk}" for case in cases]
        Verdict.objects.bulk_create(Verdict(key=key, judge=board.judge, scores={}, seconds=0) for key in keys)
        Job.objects.bulk_create(
            Job(run=run, case=case, question=question.key, outputs=[], key=key, verdict_id=key)
            for case, key in zip(cases, keys, strict=True)
        )

    gallery = f"{board.get_absolute_url()}cases/"
    searches = {
        "gallery": "",
        "search of one entry": "?reasons=shadow&entry=1",
        "search of all for a common word": "?reasons=shadow",
        "search of all for an absent word": "?reasons=giraffe",
    }
    CLIENT.get(gallery)
    plain = milliseconds(gallery, caches["pages"].clear, 5)
    print(f"gallery without reasons: {plain:.0f} ms")

    Verdict.objects.update(reply=json.dumps({"explanation": dict.fromkeys(question.keys, SENTENCE * 2)}))
    for name, query in searches.items():
        ours = milliseconds(gallery + query, caches["pages"].clear, 3)
        print(f"{name}: {ours:.0f} ms ({ours / plain:.1f} x)")


if __name__ == "__main__":
    main()
