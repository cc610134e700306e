"""Peak memory of `editrank import_benchmark` on a Parquet file of UnicBench's size, against reading that file whole.

    python -m tests.perf.import_memory path/to/test_data.jsonl

The records are the real ones. Each gets a made-up JPEG at its real resolution, up to 40 megapixels.
"""

import json
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.perf.measure import measured
from tests.support.downloads import parquet
from tests.support.files import encoded, noise
from tests.support.installation import Installation


def write_set(records, folder):
    rows = [json.loads(line) for line in records.read_text("utf-8").splitlines()]
    for row in rows:
        row.setdefault("reasoning_points", None)
        width, height = row["resolution"]
        picture = noise(row["key"], (width // 4, height // 4)).resize((width, height), Image.Resampling.NEAREST)
        row["image"] = {"bytes": encoded(picture, "JPEG", quality=80), "path": None}
    parquet(path := folder / "data/train-00000-of-00001.parquet", rows, row_group_size=100)
    return path


def main():
    with tempfile.TemporaryDirectory() as scratch:
        table, site = write_set(Path(sys.argv[1]), Path(scratch, "set")), Installation(Path(scratch, "data"))
        ours = measured([site.command, "import_benchmark", table.parents[1]], site.environment)
        whole = measured([sys.executable, "-c", f"import pyarrow.parquet as p; p.read_table({str(table)!r})"])
        print(f"{table.stat().st_size / 1e9:.2f} GB imported: {ours}")
        print(f"baseline, only reading the table whole: {whole}; ratio {ours.megabytes / whole.megabytes:.2f}")


if __name__ == "__main__":
    main()
