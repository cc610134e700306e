"""Reading GenAI-Bench's pairs of edited images, each with one person's vote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editrank.agreement.readers import hub, tables
from editrank.agreement.readers.tables import add_item, preferred
from editrank.agreement.report import UNNAMED
from editrank.agreement.sets import Item, RatedSet
from editrank.cases.tables.columnar import read_columnar
from editrank.errors import RefusalError
from editrank.hub import download_dataset

_GENAI_COLUMNS = {"instruct_prompt", "source_image", "left_output_image", "right_output_image", "vote_type"}
_GENAI_VOTES = {"leftvote": 1, "rightvote": -1, "tievote": 0, "bothbad_vote": 0}


def _download_genai(folder: Path) -> Path:
    return download_dataset("TIGER-Lab/GenAI-Bench", folder, ["image_edition/*"])


def _read_genai(files: Sequence[Path], scratch: Path) -> RatedSet:
    """Each row is a pair of edited images, with one person's vote."""
    rated = RatedSet("GenAI-Bench")
    for number, (where, row) in enumerate(read_columnar(files)):
        vote = row["vote_type"]
        if vote not in _GENAI_VOTES:
            raise RefusalError(f"{where}: the vote '{vote}' is none of {', '.join(_GENAI_VOTES)}.")

        source = hub._embedded_picture(where, row, "source_image", scratch)
        captions = {name: row[name] for name in ("source_prompt", "target_prompt") if row.get(name)}

        keys = {}
        for side in ("left", "right"):
            output = hub._embedded_picture(where, row, f"{side}_output_image", scratch)
            item = Item(tables.text(where, row, "instruct_prompt"), source, output, captions)
            keys[side] = add_item(rated, where, (str(number), _model_name(row, side)), item)

        rated.rankings.append(preferred(keys["left"], keys["right"], _GENAI_VOTES[vote]))
    return rated


def _model_name(row: dict[str, Any], side: str) -> str:
    """Where both sides are of one model, neither is named, since the two outputs need different keys."""
    model = row.get(f"{side}_model")
    if not model or row.get("left_model") == row.get("right_model"):
        return UNNAMED + side
    return str(model)
