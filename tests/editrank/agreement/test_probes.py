import pytest

from editrank.agreement import probes
from editrank.agreement.sets import Item, RatedSet, bytes_medium
from editrank.errors import RefusalError
from editrank.media.inputs import Medium
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from tests.support.clips import clip, number_of, numbered, video
from tests.support.files import picture


def item(source, output=0):
    return Item("Add a cat.", bytes_medium(picture(seed=source)), bytes_medium(picture(output, "output")))


def test_each_probe_is_what_it_says():
    good, other = item(1, 1), item(2, 2)
    made = {key: one.output.load() for key, one in probes.probe_items(good, other).items()}
    assert made["unchanged"].tobytes() == good.source.load().tobytes() != made["written"].tobytes()
    assert made["other"].tobytes() == other.output.load().tobytes()
    assert made["black"].getextrema() == ((0, 0),) * 3
    assert made["resized"].size == (96, 64)
    assert len({one.tobytes() for one in made.values()}) == len(probes.PROBES)


def test_a_judge_that_gives_everything_the_same_fails_whatever_must_fall():
    flat = dict.fromkeys(probes.ALL, 4.0)
    rows = probes.probe_report(
        [dict.fromkeys(["good", *(one.key for one in probes.PROBES)], flat)], get_protocol(DEFAULT_PROTOCOL)
    )
    assert {(row["must"], row["passed"]) for row in rows} == {
        ("falls", False),
        ("does not fall", True),
        ("stays", True),
    }


def test_good_edits_are_the_best_rated_of_their_source_and_never_a_poor_one():
    marks = {("1", "A"): 5, ("1", "B"): 4, ("2", "A"): 2, ("3", "A"): 1, ("3", "B"): 4}
    ratings = {key: {"r": {probes.INSTRUCTION: mark}} for key, mark in marks.items()}
    assert set(probes.good_edits(RatedSet("", {key: item(str(key)) for key in marks}, ratings), 9)) == {
        ("1", "A"),
        ("3", "B"),
    }


def test_another_cases_output_is_of_another_picture():
    goods = [item(1), item(1), item(2)]
    assert [other for _, other in probes.with_others(goods)] == [goods[2], goods[2], goods[0]]
    with pytest.raises(RefusalError, match="two source pictures"):
        probes.with_others(goods[:2])


def test_a_videos_probes_change_every_frame_and_keep_its_timing():
    def video_item(frames):
        source, output = (clip(video(numbered(count))) for count in (3, frames))
        return Item(
            "Add a cat.", Medium("s", source.first_frame, source), Medium(f"{frames}", output.first_frame, output)
        )

    good = video_item(5)
    made = {key: probe.output for key, probe in probes.probe_items(good, video_item(2)).items()}
    numbers = {key: [number_of(frame) for frame in medium.clip.frames()] for key, medium in made.items()}
    assert numbers["unchanged"] == [0, 1, 2]
    assert numbers["black"] == [0, 0, 0]
    assert numbers["other"] == [0, 1]
    assert numbers["jpeg"] == numbers["resized"] == [0, 1, 2, 3, 4]
    assert [frame.size for frame in made["resized"].clip.frames([1, 1, 4])] == [(128, 96)] * 3
    assert made["blur"].clip.timeline == good.output.clip.timeline
    assert len({medium.sha256 for medium in made.values()}) == len(probes.PROBES)
