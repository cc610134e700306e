"""GenAI-Bench's image editing pairs, each with one person's vote."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.hub import download_dataset
from benchmarks.importers.columnar import read_columnar
from judging.agreement.readers import hub, values
from judging.agreement.readers.pair_table import add_item, preferred
from judging.agreement.report import UNNAMED
from judging.agreement.sets import Item, RatedSet

COLUMNS = {"instruct_prompt", "source_image", "left_output_image", "right_output_image", "vote_type"}
SPLIT = "test_v1"
VOTES = {"leftvote": 1, "rightvote": -1, "tievote": 0, "bothbad_vote": 0}


def download(folder: Path) -> Path:
    return download_dataset("TIGER-Lab/GenAI-Bench", folder, ["image_edition/*"])


def read(files: Sequence[Path], scratch: Path) -> RatedSet:
    rated = RatedSet("GenAI-Bench")
    for number, (where, row) in enumerate(read_columnar(files)):
        if row["vote_type"] not in VOTES:
            raise RefusalError(f"{where}: the vote '{row['vote_type']}' is none of {', '.join(VOTES)}.")
        source = hub.embedded_picture(where, row, "source_image", scratch)
        keys = []
        for side in ("left", "right"):
            output = hub.embedded_picture(where, row, f"{side}_output_image", scratch)
            context = {name: row[name] for name in ("source_prompt", "target_prompt") if row.get(name)}
            item = Item(values.text(where, row, "instruct_prompt"), source, output, context)
            model = row.get(f"{side}_model")
            model = UNNAMED + side if not model or row.get("left_model") == row.get("right_model") else str(model)
            keys.append(add_item(rated, where, (str(number), model), item))
        rated.rankings.append(preferred(keys[0], keys[1], VOTES[row["vote_type"]]))
    return rated
