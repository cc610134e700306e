"""Running the shards of `propose` or `verify` on Celery workers, which must see the same folders as the command.

As everywhere, a message only wakes a worker. The state is in the job's folder: the command, a lock for each shard
that is being worked on, and a file for each that has ended. A shard whose worker has died is simply sent again.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from celery import shared_task
from filelock import FileLock, Timeout

from editrank.errors import RefusalError
from editrank.hub import write_atomically
from editrank.pipeline.work import WORK_FOLDER, Shard, refusing_disk_errors
from judging.models import Presence
from judging.queue import policy
from judging.queue.processes import wake_workers

#: Also the kind under which such a worker announces itself. It is no `Presence.Kind`, since a site needs none.
QUEUE = "pipeline"
STAGES = ("propose", "verify")
_JOB = "job.json"
_POLL_SECONDS = 0.5


def run_on_workers(
    stage: str, arguments: Sequence[str], out: Path, count: int, progress: Callable[[int, int], None]
) -> None:
    """Wait until every shard has ended. A shard that was refused or has crashed is reported."""
    Shard.parse(f"0/{count}")
    if not Presence.objects.alive().filter(kind=QUEUE).exists():
        raise RefusalError("No pipeline worker is running. Start `editrank worker pipeline` on each machine.")

    work_folder = out.absolute() / WORK_FOLDER
    with refusing_disk_errors(out):
        work_folder.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="job-", dir=work_folder, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        folder.chmod(work_folder.stat().st_mode)  # A worker may be another user.
        job = {"stage": stage, "arguments": list(arguments), "directory": str(Path.cwd()), "count": count}
        write_atomically(folder / _JOB, json.dumps(job).encode())

        next_message = 0.0
        while waiting := [index for index in range(count) if not _ending(folder, index).exists()]:
            if time.monotonic() >= next_message:
                for index in waiting:
                    wake_workers(run_shard.name, str(folder), index, queue=QUEUE)
                next_message = time.monotonic() + policy.lease().total_seconds()
            progress(count - len(waiting), count)
            time.sleep(_POLL_SECONDS)

        for index in range(count):
            if error := _ending(folder, index).read_text("utf-8"):
                raise RefusalError(f"Shard {index}/{count} stopped: {error}")


@shared_task
def run_shard(job_folder: str, index: int) -> None:
    """Run one shard, unless it has ended or another worker has it. A process of its own frees the model afterwards."""
    folder = Path(job_folder)
    if not (folder / _JOB).is_file():
        return

    job = json.loads((folder / _JOB).read_text("utf-8"))
    if job["stage"] not in STAGES:
        return

    try:
        with FileLock(folder / f"{index}.lock", blocking=False):
            if not _ending(folder, index).exists():
                arguments = [job["stage"], *job["arguments"], "--json", "--shard", f"{index}/{job['count']}"]
                write_atomically(_ending(folder, index), _error_of(arguments, job["directory"]).encode())
    except Timeout:
        return


def _error_of(arguments: Sequence[str], directory: str) -> str:
    """Run the command. It gives an empty text if the shard has all of its results, even if some are failures."""
    try:
        command = [sys.executable, "-P", "-m", "editrank", *arguments]
        ended = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True)
        return str(json.loads(ended.stdout).get("error", ""))
    except OSError as error:
        return f"the worker cannot use {directory}: {error.strerror}."
    except ValueError:
        return f"it ended with the status {ended.returncode}. The worker's log has the cause."


def _ending(folder: Path, index: int) -> Path:
    return folder / f"{index}.ended"
