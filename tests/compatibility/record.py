"""Records the commit that is checked out as a release. Run it once, when that commit is released.

    python -m tests.compatibility.record

It trains a small student and judges with `lite`, so it needs lite's weights and takes a few minutes.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import django

from tests.support.commands import run_command


def main(scratch):
    from tests.compatibility.python_names import PACKAGES

    if _git("status", "--porcelain", "--", *PACKAGES, "templates"):
        sys.exit("The source differs from the commit. A release is recorded from a clean checkout.")
    release = Path(__file__).with_name(_git("rev-parse", "--short=7", "HEAD"))
    release.mkdir()

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.live_settings"
    os.environ |= {"EDITRANK_DATA": str(scratch / "data"), "EDITRANK_JUDGE": "lite,waiting"}
    django.setup()
    _record_site(release, scratch)
    _record_interface(release, scratch)


def _record_site(release, scratch):
    from django.db import connection

    from judging.models import Presence, Worker
    from tests.compatibility import small_challenge, small_site, stored_site

    data = scratch / "data"
    visits = small_site.fill(small_site.write_files(scratch / "files"), data)
    visits += small_challenge.fill(small_challenge.write_files(scratch / "lamps"), small_site.PASSWORD)
    _write(release / "visits.json", visits)
    for model in (Presence, Worker):  # their rows name this machine
        model.objects.all().delete()
    run_command("backup", str(scratch / "backup"))
    connection.cursor().execute("VACUUM")
    connection.close()
    for cache in ("cache", "judges/features"):
        shutil.rmtree(data / cache)
    with tarfile.open(release / "site.tar.xz", "w:xz") as archive:
        for name in ("data", "backup", "files", "lamps", "runs"):
            archive.add(scratch / name, name)

    stored_site.unpack(release, scratch / "copy")
    _write(release / "answers.json", stored_site.answers(stored_site.installation(scratch / "copy/data"), visits))


def _record_interface(release, scratch):
    from editrank.judges import built_in_judges
    from editrank.judges.base import JudgeKind
    from tests.compatibility import hashes, interface
    from tests.compatibility.command_keys import command_keys
    from tests.compatibility.python_names import documented_names
    from tests.support.fake_judge import FakeJudge

    fake = FakeJudge()
    built_in_judges()["fake"] = JudgeKind("A judge for tests.", lambda options: fake.spec())
    facts = {
        "flags": interface.flags(),
        "routes": interface.routes(),
        "operations": interface.operations(),
        "command_keys": command_keys(fake, scratch),
    }
    _write(release / "interface.json", {name: sorted(found) for name, found in facts.items()})
    _write(release / "python_names.json", documented_names())
    pinned = {
        "fingerprints": hashes.fingerprints(scratch / "judges"),
        "verdict_keys": hashes.verdict_keys(),
        "version_digests": hashes.version_digests(),
    }
    _write(release / "hashes.json", pinned)


def _git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def _write(path, value):
    """With a line for each item of the outer list, or of each list or object in the outer object."""

    def lines(items, depth):
        if depth == 0 or not isinstance(items, list | dict) or not items:
            return json.dumps(items, ensure_ascii=False)
        if isinstance(items, list):
            return "[\n" + ",\n".join(lines(item, 0) for item in items) + "\n]"
        return "{\n" + ",\n".join(f"{json.dumps(key)}: {lines(item, depth - 1)}" for key, item in items.items()) + "\n}"

    path.write_text(lines(value, 2) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
