"""The main job at its real size: real edits go through the browser to Qwen3-VL-4B with an adapter, and onto a board.

    python -m tests.full_size [--cases N] [--out FOLDER]

It takes the published weights where they can be downloaded. Otherwise it builds the same architecture with random
weights, which proves memory, precision and sizing. The scores of random weights mean nothing.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from editrank.judges.students import Student
from tests.end_to_end.steps import confirm, publish, send, sign_up
from tests.support.files import SHARED, unpacked, zipped
from tests.support.installation import Installation

PICABENCH = SHARED / "data/picabench"
EDITORS = ("Nano-Banana", "OmniGen2")
MEANINGLESS = "Qwen3-VL-4B and an adapter, both with random weights. These scores mean nothing."
JUDGING_MS = 3 * 3600 * 1000


def write_random_weights(base, adapter):
    """In bfloat16, with an adapter of rank 32 on both towers, as ms-swift trains one."""
    import torch
    from peft import LoraConfig, get_peft_model

    from tests.support.tiny_qwen import QWEN_4B, TARGETS, new_model, save_base

    model = new_model(QWEN_4B, torch.bfloat16)
    save_base(base, model)
    print(f"Built {model.num_parameters() / 1e9:.2f} billion random weights.")
    lora = LoraConfig(r=32, lora_alpha=8, target_modules=TARGETS.replace("|lm_head", ""), init_lora_weights=False)
    get_peft_model(model, lora).save_pretrained(adapter, save_embedding_layers=False)


def use_random_weights(site, folder):
    """As a student judge, since that is read by `mean`. Random weights write no JSON for the other readouts."""
    student = site.folder / "judges/students/random-4b"
    build = "import sys, tests.full_size as run; run.write_random_weights(*sys.argv[1:])"
    subprocess.run([sys.executable, "-c", build, folder / "base", student / "adapter"], check=True)  # frees its memory

    sizing = {"side": 32, "fewest": 4, "most": 16384}
    settings = {"base": str(folder / "base"), "sizing": sizing, "merge_adapter": False}
    Student(student, "lora", MEANINGLESS, settings, []).write()
    site.environment |= {"EDITRANK_JUDGE": "random-4b", "EDITRANK_WORKER_JUDGES": "random-4b"}


def choose_judge(site, folder):
    checks = json.loads(site.run("doctor", "--judge", "unieditbench-4b", "--json").stdout)["checks"]
    failed = [check for check in checks if check["status"] == "failed"]

    if lacking := [check["message"] for check in failed if check["name"].endswith("unieditbench-4b")]:
        print(f"{lacking[0]}\nGoing on with {MEANINGLESS}")
        use_random_weights(site, folder)
    else:
        site.environment |= {"EDITRANK_JUDGE": "unieditbench-4b", "EDITRANK_WORKER_JUDGES": "unieditbench-4b"}


def some_cases(count, folder):
    """Writes a benchmark of that many cases, and returns a zip of each editor's outputs."""
    rows = [json.loads(line) for line in (PICABENCH / "cases.jsonl").read_text().splitlines()]
    rows = rows[:: max(1, len(rows) // count)][:count]
    sources = {row["source"]: (PICABENCH / row["source"]).read_bytes() for row in rows}
    unpacked(folder, sources | {"cases.json": json.dumps(rows).encode()})

    archives = []
    for editor in EDITORS:
        images = PICABENCH / "outputs" / editor / "images"
        paths = [next((images / row["category"]).glob(f"{row['id']}.*")) for row in rows]
        archives.append(zipped({str(path.relative_to(PICABENCH)): path.read_bytes() for path in paths}))
    return archives


def upload_and_read_board(site, archives, out):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        sign_up(page, site)
        for archive in archives:
            send(page, site, archive)
            confirm(page)
            expect(page.get_by_role("link", name="Publish")).to_be_visible(timeout=JUDGING_MS)
            publish(page)

        page.goto(f"{site.url}/benchmarks/picabench/leaderboard/")
        expect(page.locator("table.board tbody tr")).to_have_count(len(archives))
        page.screenshot(path=out / "full-size.png", full_page=True)
        return page.locator("table.board").inner_text()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=6)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()), help="for a picture of the board")
    options = parser.parse_args()
    if not PICABENCH.exists():
        sys.exit(f"This needs PICABench's cases and outputs in {PICABENCH}.")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site = Installation(folder / "site", EDITRANK_STARTER="false")
        choose_judge(site, folder)
        archives = some_cases(options.cases, folder / "picabench")
        imported = site.run("import_benchmark", folder / "picabench")
        assert imported.returncode == 0, imported.stderr

        started = time.monotonic()
        with site.serving():
            board = upload_and_read_board(site, archives, options.out)
            status = Path(f"/proc/{site.judge_worker().pid}/status").read_text()
        [(count, seconds)] = site.query("select count(*), avg(seconds) from judging_verdict")

    peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    print(
        f"{board}\n\n{count} outputs in {time.monotonic() - started:.0f} s, of which {seconds:.1f} s for each verdict."
    )
    print(f"The worker's peak was {peak:.1f} GB of the host's memory. The board is in {options.out / 'full-size.png'}.")


if __name__ == "__main__":
    main()
