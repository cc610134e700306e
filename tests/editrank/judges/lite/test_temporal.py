import random

import pytest
from PIL import Image, ImageEnhance, ImageOps
from skimage import data

from editrank.judges.lite.temporal import temporal_share
from tests.support.clips import clip, video
from tests.support.files import shared

DAMAGE = {
    "flicker": lambda frames: [
        ImageEnhance.Brightness(one).enhance(1 + 0.3 * (at % 2)) for at, one in enumerate(frames)
    ],
    "a long freeze": lambda frames: [frames[min(at, len(frames) // 3)] for at in range(len(frames))],
    "a still": lambda frames: [frames[0]] * len(frames),
    "shuffled": lambda frames: random.Random(0).sample(frames, len(frames)),
}


def pan(count=30):
    photo = Image.fromarray(data.astronaut())
    return [photo.crop((2 * at, at, 2 * at + 384, at + 288)).resize((128, 96)) for at in range(count)]


def share(source, frames, rate=15):
    return temporal_share(source, clip(video(frames, rate=rate)))


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_time_lowers_the_score(damage):
    assert share(clip(video(pan(), rate=15)), DAMAGE[damage](pan())) < 0.6


@pytest.mark.parametrize(
    "edit", [lambda one: one, ImageOps.invert, lambda one: ImageEnhance.Brightness(one).enhance(0.5), ImageOps.mirror]
)
def test_a_steady_edit_of_every_frame_does_not(edit):
    assert share(clip(video(pan(), rate=15)), [*map(edit, pan())]) > 0.95


def test_a_slide_show_of_the_right_length_is_no_smooth_video():
    assert share(clip(video(pan(), rate=15)), pan()[::8], rate=2) < 0.3


@pytest.mark.slow
def test_every_damage_lowers_every_real_edit():
    folder = shared("data/kiwi-video")
    for path in sorted(folder.glob("outputs/*/images/*/*.mp4")):
        source, frames = (
            [frame.reduce(8) for frame in clip(one.read_bytes()).frames()]
            for one in (folder / "source" / path.name, path)
        )
        source = clip(video(source, rate=15))
        clean = share(source, frames)
        assert [name for name, damage in DAMAGE.items() if share(source, damage(frames)) > 0.8 * clean] == [], path.name
