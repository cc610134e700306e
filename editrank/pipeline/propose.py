"""`propose` turns a folder of pictures into a benchmark folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.cases.tables.decoding import offering_encoding
from editrank.errors import InputError
from editrank.pipeline import proposing
from editrank.pipeline.model import Model, model_named
from editrank.pipeline.pictures import USUAL_SHAPES, parse_shape
from editrank.pipeline.proposal_run import LONGEST_SIDE, Plan, language_codes, write_proposals
from editrank.pipeline.proposed_cases import Proposals
from editrank.pipeline.taxonomy import UNICBENCH, Subtask, read_taxonomy, taxonomy_from_outline
from editrank.pipeline.triplets import ENCODING_EXAMPLE
from editrank.pipeline.work import Shard
from editrank.progress import stage_bars
from editrank.protocols.fields import clean_text

Taxonomy = str | os.PathLike[str] | Sequence[str] | Mapping[str, str]


def propose(
    pictures: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: str | Model | None = None,
    *,
    instruction: str | None = None,
    taxonomy: Taxonomy | None = None,
    encoding: str | None = None,
    languages: Sequence[str] = (DEFAULT_LANGUAGE,),
    per_picture: int | None = None,
    quota: int | None = None,
    shapes: Sequence[str] = (),
    longest_side: int = LONGEST_SIDE,
    shard: str = "0/1",
    settings: Mapping[str, object] | None = None,
    progress: bool = True,
) -> Proposals:
    """Have a model propose editing instructions for a folder of pictures, and write a benchmark folder to `out`.

    `model` is named as a judge is. With `instruction` instead, every picture gets that one. `taxonomy` is a list of
    sub-tasks, their descriptions by name, or a file, which has the `encoding` if it is not UTF-8. `quota` is the most
    cases of one sub-task, and `shapes` are those that the editor takes, such as "1:1". Call it again to go on after an
    interruption.
    """
    if (model is None) == (instruction is None):
        raise InputError("Give either a model that proposes instructions, or one instruction for every picture.")
    if model is None and (taxonomy is not None or per_picture is not None or settings):
        raise InputError("With one instruction no model is asked. Give no taxonomy, number per picture or settings.")

    with stage_bars(progress) as show:
        plan = Plan(
            model=None if model is None else model_named(model, settings, show),
            instruction=clean_text("instruction", instruction or ""),
            taxonomy=_taxonomy(taxonomy, encoding),
            languages=language_codes(languages),
            per_picture=proposing.USUAL if per_picture is None else per_picture,
            quota=quota,
            shapes=tuple(map(parse_shape, [shapes] if isinstance(shapes, str) else shapes)) or USUAL_SHAPES,
            longest_side=longest_side,
        )
        return write_proposals(plan, Path(pictures).expanduser(), Path(out).expanduser(), Shard.parse(shard), show)


def _taxonomy(taxonomy: Taxonomy | None, encoding: str | None) -> tuple[Subtask, ...]:
    if isinstance(taxonomy, str | os.PathLike):
        with offering_encoding(ENCODING_EXAMPLE):
            return read_taxonomy(Path(taxonomy).expanduser(), encoding)
    if encoding:
        raise InputError("The encoding is that of a taxonomy's file, and none is named.")
    return UNICBENCH if taxonomy is None else taxonomy_from_outline("The taxonomy", taxonomy)
