import io

import numpy as np
import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.models import Asset
from benchmarks.services.assets import store_asset
from editrank.media.facts import Kind
from leaderboard.votes.services import blind_media, offering
from leaderboard.votes.services.blind_media import SIDE, Frame, Shown, shared_frame
from tests.leaderboard.votes.conftest import Browser
from tests.support.clips import clip, numbered, video
from tests.support.files import encoded, outputs
from tests.support.flows import judged

pictures = st.builds(Asset, width=st.integers(1, 8000), height=st.integers(1, 8000))


@given(pictures, st.lists(pictures, min_size=1, max_size=4))
def test_the_frame_has_one_longest_side_and_says_nothing_of_the_order(source, compared):
    frame = shared_frame(source, compared)
    assert max(frame.width, frame.height) == SIDE
    assert min(frame.width, frame.height) >= 1
    assert frame == shared_frame(source, compared[::-1])


@given(pictures, pictures)
def test_the_frame_is_the_sources_if_any_output_keeps_its_shape(source, other):
    assert shared_frame(source, [other, source]) == shared_frame(source, [source])


def test_a_change_of_shape_that_all_outputs_make_is_shown():
    widened = [Asset(width=200, height=100), Asset(width=300, height=100)]
    assert shared_frame(Asset(width=100, height=100), widened) == Frame(1024, 512)


def test_a_tall_output_is_sent_whole_in_its_rivals_shape_and_drawn_once(board, ada, monkeypatch):
    monkeypatch.setattr(offering, "CHECK_SHARE", 0)
    tall = Image.new("RGB", (40, 80), "blue")
    tall.paste("red", (0, 0, 40, 8))
    judged(ada, board, outputs("Alpha"))
    judged(ada, board, dict.fromkeys(outputs("Tall"), encoded(tall)))
    browser = Browser(reverse("vote", args=[board.pk]))
    addresses = [reverse("vote-media", args=[browser.shown.key, side]) for side in ("left", "right")]

    files = [browser.get(address).getvalue() for address in addresses]
    assert len(files[0]) == len(files[1])

    sent = [Image.open(io.BytesIO(file)) for file in files]
    assert [picture.size for picture in sent] == [(1024, 683)] * 2
    assert sent[browser.names.index("Tall")].getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=10)

    monkeypatch.setattr(blind_media, "decode", lambda file: pytest.fail("It was drawn again."))
    for address in addresses:
        response = browser.get(address)
        assert response.getvalue()
        assert "Content-Disposition" not in response


def test_videos_get_one_size_length_and_rate_and_keep_every_frame(site):
    files = [video(numbered(10), rate=10), video(numbered(4, (32, 48)), rate=8)]
    source, short = [store_asset(Kind.VIDEO, io.BytesIO(file), "The video") for file in files]

    frame = shared_frame(source, [source, short])
    for asset in (source, short):
        with Shown(asset.pk, frame).open() as file:
            sent = clip(file.read())
        assert sent.first_frame().size == (960, 720)
        assert len(sent.timeline.times) == 10
        assert sent.timeline.seconds == pytest.approx(1)
        steps = np.diff([np.mean(picture) for picture in sent.frames()])
        assert (steps > 4).sum() == asset.frames - 1
