import io

import pytest

from editrank.judges.base import Request
from editrank.media.inputs import Medium
from editrank.protocols import get_protocol
from tests.support.files import noise

PROTOCOL = get_protocol("unieditbench-image")


def quiet(activity, done, total):
    """Progress that goes nowhere."""


def request(instruction="Add a cat.", seed=0, size=(96, 64), **context):
    source, output = (Medium(f"{name}{seed}{size}", lambda name=name: noise(f"{name}{seed}", size)) for name in "so")
    return Request(PROTOCOL, PROTOCOL.questions[0], instruction, context, source, (output,))


def asking(protocol, question, outputs=1, **extras):
    source, *others = (Medium(str(seed), lambda seed=seed: noise(seed, (96, 64))) for seed in range(1 + outputs))
    return Request.of(get_protocol(protocol), question, "Add a cat.", extras, source, others)


def video_request(frames=20):
    pytest.importorskip("av")
    from tests.support.clips import numbered, video

    source, output = (
        Medium.of_file(name, "video", lambda count=count: io.BytesIO(video(numbered(count))))
        for name, count in (("s", 20), (f"o{frames}", frames))
    )
    return Request.of(get_protocol("unieditbench-video"), "edit", "Add a cat.", {}, source, [output])
