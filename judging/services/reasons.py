"""The judge's own words about an output."""

from benchmarks.models import Case
from judging.backends.vlm.replies import reasons_in
from judging.models import Job, Run


def reasons(run: Run, case: Case) -> list[tuple[str, str]]:
    """Each with the label of the dimension that it is about, or none."""
    labels = {one.key: one.label for one in run.judge.protocol.asked}
    jobs = Job.objects.filter(run=run, case=case, verdict__isnull=False).order_by("pk")
    return [
        (labels.get(key or question, ""), text)
        for question, reply in jobs.values_list("question", "verdict__reply")
        for key, text in reasons_in(reply).items()
    ]
