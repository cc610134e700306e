"""The decoding process behind `Sandbox`: one JSON request a line in, one JSON answer a line out."""

import contextlib
import json
import resource
import signal
import sys
from pathlib import Path

from benchmarks.media.decode import UnreadableError, decode
from benchmarks.media.previews import write_previews

MEMORY_LIMIT = 3 * 2**30


def answer(path: Path, previews: bool) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            image = decode(file)
    except UnreadableError as error:
        return {"unreadable": str(error)}
    width, height = image.size
    if previews:
        try:
            write_previews(image, path.parent)
        except OSError as error:  # the machine's fault, such as a full disk, and not the picture's
            return {"error": str(error)}
    return {"width": width, "height": height}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pipe
    with contextlib.suppress(ValueError, OSError):  # macOS does not take this limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    sys.stdout.write('{"ready": true}\n')
    sys.stdout.flush()
    for line in sys.stdin:
        request = json.loads(line)
        sys.stdout.write(json.dumps(answer(Path(request["path"]), request["previews"])) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
