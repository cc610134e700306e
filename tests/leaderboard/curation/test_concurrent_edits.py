"""What a curator has typed survives whatever another has done meanwhile."""

import pytest
from django.urls import reverse

from benchmarks.models import Membership
from tests.support.curator import Curator, typed
from tests.support.files import picture
from tests.support.flows import as_file, fresh

WORDS = "Words that took an hour."


@pytest.fixture
def benchmark(version):
    return version.benchmark


@pytest.fixture
def organiser(benchmark, ada):
    benchmark.memberships.create(user=ada, role=Membership.Role.ORGANISER)
    client = Curator()
    client.force_login(ada)
    return client


@pytest.fixture
def draft(benchmark, curator):
    """It differs from the frozen version, so it can be frozen."""
    draft = curator.start(benchmark)
    curator.act("retire", [draft.cases.last()], retire="")
    return draft


def opened(client, url, **changes):
    """Returns what sends the form, as it is now, at a later time."""
    fields = typed(client.get(url).context["form"], instruction=WORDS, **changes)
    return lambda: client.post(url, fields)


def test_a_case_that_was_frozen_meanwhile_is_saved_in_the_next_draft(organiser, curator, benchmark, draft):
    case = draft.cases.first()
    save = opened(organiser, reverse("admin:case", args=[case.pk]))
    curator.freeze(benchmark)
    save()
    assert fresh(case).instruction == case.instruction
    assert benchmark.draft().cases.get(key=case.key).instruction == WORDS


def test_its_author_is_led_to_the_list_of_that_draft(organiser, curator, benchmark, draft):
    address = reverse("admin:case", args=[draft.cases.first().pk])
    save = opened(organiser, f"{address}?_changelist_filters=version%3D{draft.pk}")
    curator.freeze(benchmark)
    assert WORDS in organiser.get(save().url).text


def test_it_does_not_overwrite_a_change_in_that_draft(organiser, curator, benchmark, draft):
    save = opened(organiser, reverse("admin:case", args=[draft.cases.first().pk]))
    curator.freeze(benchmark)
    curator.edit(curator.start(benchmark).cases.first(), instruction="Another's words.")
    assert WORDS in save().text
    assert benchmark.draft().cases.first().instruction == "Another's words."


def test_a_new_case_goes_into_the_next_draft_too(organiser, curator, benchmark, draft):
    fields = {"key": "9", "category": draft.categories.first().pk, "source": as_file(picture(seed=9), "9.png")}
    save = opened(organiser, reverse("admin:add-case", args=[draft.pk]), **fields)
    curator.freeze(benchmark)
    save()
    assert benchmark.draft().cases.get(key="9").instruction == WORDS


def test_the_text_of_a_case_that_was_retired_meanwhile_is_given_back(organiser, curator, draft):
    case = draft.cases.first()
    save = opened(organiser, reverse("admin:case", args=[case.pk]))
    curator.act("retire", [case], retire="")
    assert WORDS in save().text


def test_the_text_for_a_discarded_draft_is_given_back(organiser, curator, benchmark, draft):
    save = opened(organiser, reverse("admin:add-case", args=[draft.pk]))
    curator.curate(benchmark, discard="")
    assert WORDS in save().text


def test_a_refused_freeze_keeps_its_note(curator, benchmark, draft):
    assert WORDS in curator.curate(benchmark, freeze="", digest="stale", note=WORDS).text


def test_refused_settings_say_what_is_stored_and_can_be_sent_again(organiser, curator, benchmark):
    url = reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk])
    fields = typed(organiser.get(url).context["adminform"].form)
    curator.post(url, fields | {"licence": "CC0"})

    refused = organiser.post(url, fields | {"description": WORDS})
    assert "It now holds: CC0" in refused.text
    assert fresh(benchmark).description != WORDS
    organiser.post(url, typed(refused.context["adminform"].form, licence="CC0"))
    assert fresh(benchmark).description == WORDS
