"""The process in which `Sandbox` decodes files.

It reads one JSON request a line from standard input, and writes one JSON answer a line to standard output.
"""

import contextlib
import json
import signal
import sys
from pathlib import Path

from editrank.errors import NotInstalledError
from editrank.media.decode import UnreadableError, decode
from editrank.media.facts import SKETCH, Kind
from editrank.media.previews import write_clip, write_previews
from editrank.media.similarity import key_frames, pixel_digest, sketch

MEMORY_LIMIT = 3 * 2**30


def answer(path: Path, kind: Kind, previews: bool) -> dict[str, object]:
    """Decode one file. The answer holds its facts, or why it is `unreadable`, or what the machine lacks."""
    try:
        return _examine(path, kind, previews)
    except UnreadableError as error:
        return {"unreadable": str(error)}
    except NotInstalledError as error:
        return {"not_installed": str(error)}
    except OSError as error:  # the machine's fault, such as a full disk, and not the file's
        return {"error": [error.errno, error.strerror or str(error)]}


def _examine(path: Path, kind: Kind, previews: bool) -> dict[str, object]:
    facts: dict[str, object] = {}
    if kind == Kind.VIDEO:
        from editrank.media.video import Clip

        clip = Clip(lambda: path.open("rb"))
        frames = key_frames(clip)
        facts.update(frames=len(clip.timeline.times), seconds=clip.timeline.seconds)
        if previews:
            write_clip(clip, path.parent)
    else:
        with path.open("rb") as file:
            frames = [decode(file)]

    facts.update(width=frames[0].width, height=frames[0].height, pixels=pixel_digest(frames))
    path.with_name(SKETCH).write_bytes(sketch(frames))
    if previews:
        write_previews(frames[0], path.parent)  # This shrinks the picture, so it comes last.
    return facts


def _send(message: dict[str, object]) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pipe
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))

    _send({"ready": True})
    for line in sys.stdin:
        request = json.loads(line)
        _send(answer(Path(request["path"]), Kind(request["kind"]), request["previews"]))


if __name__ == "__main__":
    main()
