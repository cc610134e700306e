"""Seconds from the first byte of an upload to its ranked entry, with a judge that takes no time.

    python -m tests.perf.upload_to_rank [--cases 300] [--rounds 3] [--baseline CHECKOUT]

Each site is a real `editrank serve`, and is used through its API. The outputs are 1024 x 1024 PNGs of photographs in
a compressed zip. `--baseline` names another checkout of EditRank, whose site then takes turns with ours.
"""

import argparse
import io
import statistics
import tempfile
import time
import zipfile
from contextlib import ExitStack, redirect_stdout
from itertools import pairwise
from pathlib import Path

import httpx2

from tests.perf.score_speed import write_set
from tests.support.installation import Installation, wait_until

STEPS = ("sending", "checking", "storing", "queueing and ranking")
NEW_TOKEN = """
from leaderboard.models import User
from leaderboard.accounts.tokens import create_token
print(create_token(User.objects.create_user("ada"), "speed")[1])
"""
INSTANT_JUDGE = {
    "DJANGO_SETTINGS_MODULE": "tests.support.live_settings",
    "EDITRANK_JUDGE": "waiting",
    "WAITING_ONLY": "1",
    "WAITING_SECONDS": "0",
    "WAITING_BATCH": "8",
}


def write_zip(model_folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(model_folder.rglob("*.png")):
            archive.write(file, file.relative_to(model_folder.parents[1]))


def start_site(stack, folder, checkout, benchmark):
    """Import the benchmark and serve it. Returns a client of the API, and the seconds that the import took."""
    site = Installation(folder, PYTHONPATH=str(checkout), **INSTANT_JUDGE)
    site.run("migrate")

    started = time.perf_counter()
    site.run("import_benchmark", benchmark).check_returncode()
    seconds = time.perf_counter() - started

    token = site.run("shell", "-v0", "-c", NEW_TOKEN).stdout.strip()
    stack.enter_context(site.serving())
    return httpx2.Client(
        base_url=f"{site.url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=600
    ), seconds


def wait_for_state(api, route, state):
    def look():
        time.sleep(0.15)  # asking takes time from the workers
        answer = api.get(route).raise_for_status().json()
        return answer["state"] == state and answer

    return wait_until(look, 3600)


def seconds_of_steps(api, archive):
    times = [time.perf_counter()]
    with archive.open("rb") as file:
        upload = api.post("/uploads/", data={"benchmark": "speed"}, files={"file": file}).raise_for_status().json()
    route = f"/uploads/{upload['id']}/"
    times.append(time.perf_counter())

    wait_for_state(api, route, "checked")
    times.append(time.perf_counter())

    api.post(f"{route}confirm/", json={}).raise_for_status()
    [entry] = wait_for_state(api, route, "accepted")["entries"]
    times.append(time.perf_counter())

    assert wait_for_state(api, f"/entries/{entry}/", "done")["scores"]
    times.append(time.perf_counter())
    return [end - start for start, end in pairwise(times)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--baseline", type=Path)
    options = parser.parse_args()

    checkouts = {"ours": Path(__file__).parents[2]}
    if options.baseline:
        checkouts["baseline"] = options.baseline.resolve()

    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()), ExitStack() as stack:
        benchmark = Path(scratch, "speed")
        write_set(benchmark, options.cases * options.rounds, options.rounds)
        sites = {name: start_site(stack, Path(scratch, name), path, benchmark) for name, path in checkouts.items()}

        rounds = {name: [] for name in sites}
        for model_folder in sorted((benchmark / "outputs").iterdir()):
            archive = Path(scratch, "outputs.zip")
            write_zip(model_folder, archive)
            for name, (api, _) in sites.items():
                rounds[name].append(seconds_of_steps(api, archive))

    totals = {name: statistics.median(map(sum, seconds)) for name, seconds in rounds.items()}
    for name, seconds in rounds.items():
        medians = map(statistics.median, zip(*seconds, strict=True))
        steps = ", ".join(f"{step} {median:.1f}" for step, median in zip(STEPS, medians, strict=True))
        print(f"{name}: {totals[name]:.1f} s ({steps}). Importing the cases took {sites[name][1]:.1f} s.")
    if options.baseline:
        print(f"Ours takes {totals['ours'] / totals['baseline']:.2f} of the baseline's time.")


if __name__ == "__main__":
    main()
