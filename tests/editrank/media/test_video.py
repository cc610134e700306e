import io
import struct
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from editrank.media.decode import UnreadableError
from editrank.media.previews import CLIP, preview_path
from editrank.media.sandbox import SandboxPool
from editrank.media.timeline import Timeline
from tests.support.clips import FORMATS, clip, number_of, numbered, video
from tests.support.files import picture


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_frames(suffix):
    found = clip(video(numbered(20), suffix))
    assert len(found.timeline.times) == 20
    assert found.timeline.seconds == pytest.approx(2)
    assert [number_of(frame) for frame in found.frames(found.timeline.sample())] == [0, 6, 13, 19]


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_variable_rate_is_sampled_by_time_and_not_by_number(suffix):
    found = clip(video(numbered(12), suffix, times=[*(step / 100 for step in range(9)), 0.5, 1.1, 1.8]))
    assert [number_of(frame) for frame in found.frames(found.timeline.sample())] == [0, 9, 10, 11]


@pytest.mark.parametrize(
    ("frames", "rate", "chosen"),
    [(81, 15, [0, 9, 18, 27, 36, 44, 53, 62, 71, 80]), (49, 24, [0, 16, 32, 48]), (3, 30, [0, 2]), (1, 30, [0, 0])],
)
def test_samples_are_those_of_the_authors_serving_stack(frames, rate, chosen):
    assert Timeline.of([index / rate for index in range(frames)], 1 / rate).sample() == chosen


def test_a_clip_just_short_of_a_whole_second_gets_no_further_frames():
    """qwen-vl-utils takes 58 frames of these 29.997 seconds."""
    assert len(Timeline.of([index / 29.97 for index in range(899)], 1 / 29.97).sample()) == 58


@pytest.mark.parametrize("places", [2, 3], ids=["gif", "webm"])
@given(st.integers(2, 120), st.sampled_from([8, 12, 15, 16, 24, 25, 30]))
def test_rounded_times_cost_a_clip_no_frames(places, seconds, rate):
    times = [round(index / rate, places) for index in range(seconds * rate)]
    assert len(Timeline.of(times, 1 / rate).sample()) == 2 * seconds


@given(st.lists(st.floats(-0.1, 2), min_size=1, max_size=60))
def test_any_times_give_an_even_number_of_frames_in_order(gaps):
    chosen = Timeline.of(list(accumulate(gaps)), 0.04).sample()
    assert len(chosen) % 2 == 0
    assert chosen == sorted(chosen)
    assert 0 <= chosen[0] <= chosen[-1] == len(gaps) - 1


def test_a_phones_rotation_is_applied():
    frame = Image.new("RGB", (64, 48))
    frame.paste("white", (0, 0, 32, 48))
    data, matrix = video([frame] * 3), struct.Struct(">9i").pack
    upright, clockwise = (matrix(a, b, 0, -b, a, 0, 0, 0, 2**30) for a, b in ((2**16, 0), (0, 2**16)))
    at = data.index(upright, data.index(b"tkhd"))
    turned = clip(data[:at] + clockwise + data[at + 36 :]).first_frame()
    assert turned.size == (48, 64)
    assert turned.getpixel((24, 5))[0] > 240


def cut(suffix, **options):
    frames = [Image.effect_noise((64, 48), 60).convert("RGB") for _ in range(20)]
    data = video(frames, suffix, options=options)
    return data[: len(data) * 2 // 3]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"", "is empty"),
        (picture, "is a picture"),
        (lambda: b"#EXTM3U\n#EXTINF:1\nother.mp4\n", "is not an MP4"),
        (lambda: b"ffconcat version 1.0\nfile other.mp4\n", "is not an MP4"),
        (lambda: cut("mp4"), "cut short"),
        (lambda: cut("mp4", movflags="frag_keyframe+empty_moov"), "cut short"),
        (lambda: cut("webm"), "cut short"),
        (lambda: cut("gif"), "cut short"),
        (lambda: video(numbered(3), times=[0, 100, 4000]), "longer than the limit"),
        (lambda: video(numbered(7300, (16, 16)), rate=1000), "longer than the limit"),
        (lambda: video(numbered(1, (4200, 2400))), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_a_file_is_no_video(make, reason):
    with pytest.raises(UnreadableError, match=reason):
        list(clip(make()).frames())


SMALL = {suffix: video(numbered(4), suffix) for suffix in FORMATS}


@given(st.sampled_from(list(FORMATS)), st.integers(0, 1500), st.binary(min_size=1, max_size=3))
def test_damage_gives_frames_or_a_reason(suffix, place, junk):
    data = SMALL[suffix]
    try:
        outcome = {frame.mode for frame in clip(data[:place] + junk + data[place + len(junk) :]).frames()}
    except UnreadableError:
        outcome = "refused"
    assert outcome in ({"RGB"}, "refused")


def test_the_preview_shows_the_frames_that_the_judge_draws_from():
    with SandboxPool("video") as sandbox:
        file = sandbox.spool(io.BytesIO(video(numbered(12, (65, 47)), "gif")))
        facts = sandbox.start_decoding(file, previews=True).result()
        preview = clip(preview_path(file.original.parent, CLIP).read_bytes())
    assert facts.width == 65
    assert facts.height == 47
    assert facts.frames == 12
    assert facts.seconds == pytest.approx(1.2)
    assert [*map(number_of, preview.frames())] == [*range(12)]
    assert preview.timeline.seconds == pytest.approx(1.2)
