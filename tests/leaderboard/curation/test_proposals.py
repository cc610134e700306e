"""A model fills a draft, and a curator reviews it."""

import pytest
from django.urls import reverse

from benchmarks.services import proposals
from judging.models import Spending
from judging.services import judges, metering
from tests.support.endpoint import Endpoint
from tests.support.files import encoded, zipped
from tests.support.flows import as_file, drain
from tests.support.scripted_pipeline import photo, reply


@pytest.fixture
def propose(board, curator, site, monkeypatch):
    monkeypatch.setattr(metering, "_swapped", {})
    monkeypatch.setattr(judges, "_loaded", {})

    def propose(**changes):
        pictures = zipped({f"shop/{number}.png": encoded(photo(number)) for number in range(3)} | {"x.png": b"text"})
        fields = {"model": "endpoint", "per_picture": 3, "languages": "en, zh", "subtasks": "Relight: dim it\nBlur"}
        address = reverse("admin:propose-cases", args=[board.version.benchmark_id])
        preview = curator.post(address, fields | {"file": as_file(pictures)} | changes).url
        drain()
        return preview

    with Endpoint() as server:
        server.answer = reply
        site.EDITRANK_BACKEND_OPTIONS = {"EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_ENDPOINT_URL": server.url}
        yield propose


def test_proposals_are_accepted_rewritten_and_rejected_up_to_a_quota(propose, board, curator, client, ada):
    benchmark = board.version.benchmark
    preview = propose()
    assert "x.png: It is" in curator.get(preview).text
    review = curator.post(preview).url + "?quota=1"
    assert "Nobody has reviewed 6 cases" in curator.curate(benchmark).text
    assert Spending.objects.get().tokens_in == 6 * 900

    def decide(**fields):
        english, _ = curator.get(review).context["cases"]
        typed = {f"instruction-{english.pk}": fields.pop("words", english.instruction)}
        return english, curator.post(review, {"case": english.pk} | typed | fields, follow=True)

    rejected, _ = decide(reject="")
    assert "instruction" in str(list(decide(accept="", words=" ")[1].context["messages"]))
    rewritten, _ = decide(accept="", words="Blur the label.")
    for case in (rejected, rewritten):
        assert "Someone else has just" in curator.post(review, {"case": case.pk, "reject": ""}, follow=True).text
    assert "Reject those 3" in decide(accept="")[1].text
    curator.post(review, {"reject_rest": ""})

    cases = benchmark.draft().cases.filter(extras__has_key="proposed_by")
    assert sorted(cases.filter(language="en").values_list("instruction", flat=True)) == [
        "Blur the label.",
        "Do Relight.",
    ]
    reviewer = curator.get(review).context["user"].username
    assert [case.extras for case in cases] == [{"proposed_by": "endpoint", "reviewed_by": reviewer}] * 4

    client.force_login(ada)
    assert client.get(review).status_code in (302, 403)


def test_kinds_of_edit_are_refused_beside_one_instruction(board, curator):
    address = reverse("admin:propose-cases", args=[board.version.benchmark_id])
    assert "Give either kinds of edit" in curator.post(address, {"subtasks": "Blur", "instruction": "Do."}).text


def test_one_instruction_asks_no_model_and_needs_no_review(propose, board, curator):
    curator.post(propose(instruction="Remove the background.", languages="en", subtasks=""))
    draft = board.version.benchmark.draft()
    assert draft.cases.filter(instruction="Remove the background.").count() == 3
    assert (proposals.unreviewed_count(draft), Spending.objects.count()) == (0, 0)
