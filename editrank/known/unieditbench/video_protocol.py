"""UniEditBench's video protocol (arXiv 2604.15871): the image protocol's four dimensions, and one for time."""

from dataclasses import replace

from editrank.known.unieditbench import image_protocol as image
from editrank.media.facts import Kind
from editrank.protocols.base import Dimension, Question

_STRUCTURE, _INSTRUCTION, _BACKGROUND, _NATURALNESS = image.DIMENSIONS
DIMENSIONS = (
    replace(_STRUCTURE, worst="a different video"),
    replace(_INSTRUCTION, key="text_video_alignment"),
    _BACKGROUND,
    replace(_NATURALNESS, asks="Is the edited video believable, with no faults of light, perspective or shape?"),
    Dimension(
        key="temporal_spatial_consistency",
        label="Temporal",
        asks="Does the edited video run smoothly, with no flicker, and does everything in it stay itself as it moves?",
        worst="incoherent",
        best="steady throughout",
    ),
)

PROTOCOL = replace(
    image.PROTOCOL,
    key="unieditbench-video",
    name="UniEditBench video",
    following=("text_video_alignment",),
    medium=Kind.VIDEO,
    questions=(Question("edit", DIMENSIONS, reads=image.CAPTIONS),),
)
