"""UniEditBench's protocols (arXiv 2604.15871): four dimensions from 0 to 5 in one call, and a fifth for video."""

from dataclasses import replace

from editrank.media.facts import Kind
from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale

CAPTIONS = (Field("source_prompt", "Caption of the source"), Field("target_prompt", "Caption of the wanted result"))
IMAGE_DIMENSIONS = (
    Dimension(
        key="structural_fidelity",
        label="Structure",
        asks="Do the people and things that should stay keep their shape, pose and place?",
        worst="a different picture",
        best="all kept",
    ),
    Dimension(
        key="text_image_alignment",
        label="Instruction",
        asks="Was the requested change really made?",
        worst="not made",
        best="made fully",
    ),
    Dimension(
        key="background_consistency",
        label="Background",
        asks="Is everything outside the requested change the same as before?",
        worst="all different",
        best="the same",
    ),
    Dimension(
        key="naturalness",
        label="Naturalness",
        asks="Is the edited picture believable, with no faults of light, perspective or shape?",
        worst="broken",
        best="flawless",
    ),
)

IMAGE = Protocol(
    key="unieditbench-image",
    name="UniEditBench image",
    scale=Scale(0, 5),
    questions=(Question("edit", IMAGE_DIMENSIONS, reads=CAPTIONS),),
    arithmetic=Arithmetic(
        "A dimension's score is its mean over the cases, and the overall score is the mean of those."
    ),
    following=("text_image_alignment",),
    caveat="Only Instruction rewards making the edit, so a model that changes nothing can score high overall.",
)

_STRUCTURE, _INSTRUCTION, _BACKGROUND, _NATURALNESS = IMAGE_DIMENSIONS
VIDEO_DIMENSIONS = (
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

VIDEO = replace(
    IMAGE,
    key="unieditbench-video",
    name="UniEditBench video",
    following=("text_video_alignment",),
    medium=Kind.VIDEO,
    questions=(Question("edit", VIDEO_DIMENSIONS, reads=CAPTIONS),),
)
PROTOCOLS = (IMAGE, VIDEO)
