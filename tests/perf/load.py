"""100 visitors for two minutes under Locust: alone, and while five uploads are judged by `lite`.

    python -m tests.perf.load [--seconds 120]

It needs picabench in ../shared/data. The site, its workers and Locust share this machine. With TEST_SERVICES=1 the site
runs on PostgreSQL, Redis and S3.
"""

import argparse
import csv
import os
import subprocess
import sys
from pathlib import Path

from tests.perf.scratch import enter_scratch_site
from tests.support.files import SHARED
from tests.support.installation import Installation, wait_until

DATA = SHARED / "data/picabench"
ON_THE_BOARD = ["Bagel", "GPT-Image-1", "Nano-Banana", "OmniGen2"]
UPLOADED = ["Bagel-Think", "FLUX.1-Kontext", "Qwen-Image-Edit", "Seedream-4.0", "Step1X-Edit"]
TOKEN = """
from leaderboard.models import User
from leaderboard.accounts.tokens import create_token
print(create_token(User.objects.create_user("{}"), "load")[1])
"""


def submitter(site, model, *flags):
    token = site.run("shell", "-v0", "-c", TOKEN.format(model)).stdout.strip()
    command = [site.command, "submit", DATA / "outputs" / model, "--benchmark", "picabench", "--site", site.url, *flags]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # Their own check of the files would be on the researchers' machines.
    return lambda: subprocess.Popen(
        ["nice", "-19", *command], env=site.environment | {"EDITRANK_TOKEN": token}, **quiet
    )


def visit(site, seconds, name):
    locust = [Path(sys.executable).with_name("uv"), "tool", "run", "--quiet", "locust", "--headless", "--only-summary"]
    locust += [
        "-f",
        Path(__file__).with_name("visitors.py"),
        "-u",
        "100",
        "-r",
        "20",
        "-t",
        str(seconds),
        "-H",
        site.url,
    ]
    subprocess.run([*locust, "--csv", site.folder / name], capture_output=True)
    with (site.folder / f"{name}_stats.csv").open() as file:
        return {row["Name"]: row for row in csv.DictReader(file)}


def count_verdicts(site):
    return int(site.run("shell", "-v0", "-c", "from judging.models import *; print(Verdict.objects.count())").stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=120)
    seconds = parser.parse_args().seconds
    site = Installation(enter_scratch_site() / "site", EDITRANK_JUDGE="lite", EDITRANK_STARTER="false")
    site.environment = os.environ | site.environment
    site.run("import_benchmark", DATA)
    with site.serving():
        publish = ["--publish", "--rewritten", "no", "--trained-on", "no"]
        assert [one.wait() for one in [submitter(site, model, *publish)() for model in ON_THE_BOARD]] == [0] * 4
        waiting = [submitter(site, model) for model in UPLOADED]
        visit(site, 30, "warm")
        alone, before = visit(site, seconds, "alone"), count_verdicts(site)
        uploads = [start() for start in waiting]
        wait_until(lambda: count_verdicts(site) > before)
        before = count_verdicts(site)
        busy, judged = visit(site, seconds, "busy"), count_verdicts(site) - before
        unfinished = sum(one.poll() is None for one in uploads)
        assert [one.wait() for one in uploads] == [0] * 5
    print(f"{judged} outputs were judged during the second run, and {unfinished} uploads were unfinished at its end.")
    for name in alone:
        for label, row in (("alone", alone[name]), ("with uploads", busy[name])):
            figures = f"median {row['50%']} ms, p95 {row['95%']} ms, {int(row['95%']) / int(alone[name]['95%']):.2f} x"
            print(f"{name:11}{label:13}{row['Request Count']} requests, {row['Failure Count']} errors, {figures}")


if __name__ == "__main__":
    main()
