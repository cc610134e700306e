"""Entries that are made of other entries' outputs."""

import io

import pytest
from django.core.files.storage import default_storage
from django.urls import reverse
from PIL import Image

from benchmarks.models import Membership, Outline
from benchmarks.services import assets
from editrank.errors import RefusalError
from editrank.media.outlines import compare_outlines, outline
from editrank.media.similarity import sketch
from leaderboard.entries import moderation, overlaps, publishing
from leaderboard.models import Submission, User
from leaderboard.uploads import receiving
from tests.support.files import encoded, noise, unpacked, write_benchmark
from tests.support.flows import as_file, drain, fresh, imported, judged, later

CASES = [("add", f"{number:04}") for number in range(6)]
KEYS = [key for _, key in CASES]
DECLARED = {"rewritten": False, "trained_on": False}


def source(key):
    return noise(key, (8, 8)).resize((128, 128), Image.Resampling.BICUBIC)


def edit(model, key):
    """Every model changes the same small part of the source, each in its own way."""
    image = source(key)
    image.paste(noise(model + key, (4, 4)).resize((48, 48), Image.Resampling.BICUBIC), (40, 40))
    return image


def saved_again(image):
    return Image.open(io.BytesIO(encoded(image.resize((100, 100)), "JPEG", quality=70)))


def files(name, images):
    return {f"outputs/{name}/images/add/{key}.png": encoded(image) for key, image in zip(KEYS, images, strict=False)}


def work_of(*models):
    """The cases' outputs, from the models in turn."""
    return [edit(models[number % len(models)], key) for number, key in enumerate(KEYS)]


def marks():
    overlaps.compare_due()
    return {one.editor.name: one.overlap_mark for one in Submission.objects.exclude(overlap_mark="")}


@pytest.fixture
def board(fake, tmp_path):
    folder = write_benchmark(tmp_path / "toy", CASES)
    return imported(unpacked(folder, {f"source/add-{key}.png": encoded(source(key)) for key in KEYS}))


@pytest.fixture
def first(board, ada):
    return judged(ada, board, files("Alpha", work_of("Alpha")))


@pytest.fixture
def gamed(board, first, ada, bob):
    judged(ada, board, files("Beta", work_of("Beta")))
    return judged(bob, board, files("Gamed", map(saved_again, work_of("Alpha", "Beta"))))


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_only_a_copy_of_an_edit_is_the_same(seed, frames):
    key = str(seed)
    own = edit("Alpha", key)
    brighter = own.point(lambda level: level + seed + 1)
    blank = Image.new("RGB", (9, 9), "grey")
    pictures = [own, saved_again(own), brighter, edit("Beta", key), saved_again(source(key)), source(key), blank, blank]

    outlines = [outline(sketch([picture] * frames)) for picture in pictures]
    likeness = compare_outlines(outlines, [outline(sketch([source(key)]))])
    assert likeness.edited.tolist() == [True] * 4 + [False] * 4
    assert likeness.same[0].tolist() == [True] * 3 + [False] * 5
    assert not likeness.same[4:].any()


def test_the_sweep_marks_an_entry_made_of_others_and_pages_explain_it(gamed, board, client, admin_client):
    later()
    drain("curation")
    assert fresh(gamed.submission).overlap_mark == "mixed"
    assert marks() == {"Gamed": "mixed"}

    assert "outputs match earlier entries" in client.get(board.get_absolute_url()).text
    page = " ".join(client.get(gamed.get_absolute_url()).text.split())
    assert "Of its 6 clearly edited outputs" in page
    assert ">Alpha</a>" in page
    assert client.get(f"/api/v1/entries/{gamed.pk}/").json()["overlap_mark"] == "mixed"
    assert "<code>add/0001</code>" in admin_client.get(reverse("entry-manage", args=[gamed.pk])).text

    listed = admin_client.get(reverse("admin:leaderboard_submission_changelist"), {"overlap_mark__in": "same,mixed"})
    assert list(listed.context["cl"].queryset) == [gamed.submission]


def test_the_organiser_clears_a_mark_for_good_and_the_owner_cannot(gamed, board, bob):
    olga = User.objects.create_user("olga")
    board.version.benchmark.memberships.create(user=olga, role=Membership.Role.ORGANISER)
    marks()
    with pytest.raises(RefusalError):
        moderation.decide(gamed, bob, "clear", "Mine.")

    moderation.decide(gamed, olga, "clear", "It is a declared router.")
    judged(bob, board, files("Other", work_of("Other")))
    assert marks() == {}
    assert str(gamed.submission.events.last()) == "Mark for matching outputs cleared by the organiser"
    with pytest.raises(RefusalError, match="not marked"):
        moderation.decide(gamed, olga, "clear", "Again.")


def test_a_second_name_gets_the_mild_mark_and_a_revision_none(first, board, ada, bob, client):
    twin = judged(bob, board, files("Twin", work_of("Alpha")))
    judged(ada, board, files("Alpha", map(saved_again, work_of("Alpha"))))
    assert marks() == {"Twin": "same"}
    assert "when a model has two names" in client.get(twin.get_absolute_url()).text


def test_an_entry_that_was_private_neither_causes_a_mark_nor_gets_one(board, ada, bob):
    planted = judged(bob, board, files("Planted", work_of("Alpha")), private=True)
    judged(ada, board, files("Alpha", work_of("Alpha")))
    assert marks() == {}

    publishing.publish(planted, bob, DECLARED, consent=True)
    judged(ada, board, files("Alpha", map(saved_again, work_of("Alpha"))))
    assert marks() == {}


def test_a_withdrawn_entry_is_not_named_even_before_the_next_comparison(gamed, first, ada, client):
    marks()
    publishing.withdraw(first.submission, ada)
    assert "Alpha" not in client.get(gamed.get_absolute_url()).text
    overlaps.compare_due()
    assert str(first.submission_id) not in fresh(gamed.submission).overlap.matches
    assert marks() == {}


def test_publishing_an_original_again_brings_the_mark_back(gamed, first, ada):
    publishing.withdraw(first.submission, ada)
    marks()
    publishing.publish(fresh(first), ada, DECLARED, consent=True)
    assert marks() == {"Gamed": "mixed"}


def test_outputs_that_are_added_later_count_from_then(board, ada, bob):
    early = judged(bob, board, files("Early", work_of("Early")[:1]))
    judged(ada, board, files("Alpha", work_of("Alpha")))

    upload = receiving.receive(bob, board, as_file(files("Early", work_of("Alpha"))), adds_to=early.submission)
    drain("intake")
    receiving.confirm(fresh(upload), {"Early": "Early"})
    drain()
    assert marks() == {"Early": "same"}


def test_copies_of_the_sources_are_nobodys(board, ada, bob):
    judged(ada, board, files("Lazy", map(source, KEYS)))
    judged(bob, board, files("Lazier", map(source, KEYS)))
    assert marks() == {}


def test_marks_stay_in_a_new_version_and_no_picture_is_opened_twice(gamed, tmp_path, monkeypatch):
    marks()
    table = tmp_path / "toy" / "cases.jsonl"
    table.write_text("\n".join(reversed(table.read_text().replace('"add"', '"put"').splitlines())))
    imported(tmp_path / "toy")
    drain()

    monkeypatch.setattr(assets, "stored_sketch", None)
    assert marks() == {"Gamed": "mixed"}
    assert fresh(gamed.submission).overlap.edited == 6


def test_a_backlog_is_done_in_turns_and_a_lost_preview_does_not_stop_it(gamed, monkeypatch):
    lost = gamed.submission.outputs.first().asset_id
    default_storage.delete(assets.file_names(lost, "image")[-1])
    with monkeypatch.context() as patch:
        patch.setattr(overlaps, "TURN_SECONDS", 0)
        assert marks() == {}
        assert Outline.objects.count() == 1

    assert marks() == {"Gamed": "mixed"}
    assert fresh(gamed.submission).overlap.edited == 5


def test_a_mark_outlives_the_pictures_of_the_earlier_entry(first, board, ada, bob):
    judged(bob, board, files("Twin", work_of("Alpha")))
    marks()
    first.submission.outputs.update(asset=None, problem="was deleted")
    Submission.objects.filter(pk=first.submission_id).update(pictures_deleted=True)

    judged(ada, board, files("Alpha", work_of("Alpha")))
    assert marks() == {"Twin": "same"}
