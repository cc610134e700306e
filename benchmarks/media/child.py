"""The decoding process behind `Sandbox`: one JSON request a line in, one JSON answer a line out."""

import contextlib
import json
import resource
import signal
import sys
from pathlib import Path

from PIL import Image

from benchmarks.media.decode import UnreadableError, decode
from benchmarks.media.facts import SKETCH, Kind
from benchmarks.media.previews import write_clip, write_previews
from benchmarks.media.similarity import key_frames, pixel_digest, sketch

MEMORY_LIMIT = 3 * 2**30


def answer(path: Path, kind: Kind, previews: bool) -> dict[str, object]:
    try:
        return _video(path, previews) if kind == Kind.VIDEO else _picture(path, previews)
    except UnreadableError as error:
        return {"unreadable": str(error)}
    except OSError as error:  # the machine's fault, such as a full disk, and not the file's
        return {"error": [error.errno, error.strerror or str(error)]}


def _picture(path: Path, previews: bool) -> dict[str, object]:
    with path.open("rb") as file:
        image = decode(file)
    facts = _describe([image], path.parent)
    if previews:
        write_previews(image, path.parent)
    return facts


def _video(path: Path, previews: bool) -> dict[str, object]:
    from benchmarks.media.video import Clip

    clip = Clip(lambda: path.open("rb"))
    timeline, frames = clip.timeline, key_frames(clip)
    facts = _describe(frames, path.parent) | {"frames": len(timeline.times), "seconds": timeline.seconds}
    if previews:
        write_clip(clip, path.parent)
        write_previews(frames[0], path.parent)
    return facts


def _describe(frames: list[Image.Image], folder: Path) -> dict[str, object]:
    (folder / SKETCH).write_bytes(sketch(frames))
    return {"width": frames[0].width, "height": frames[0].height, "pixels": pixel_digest(frames)}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pipe
    with contextlib.suppress(ValueError, OSError):  # macOS does not take this limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    sys.stdout.write('{"ready": true}\n')
    sys.stdout.flush()
    for line in sys.stdin:
        request = json.loads(line)
        sys.stdout.write(json.dumps(answer(Path(request["path"]), Kind(request["kind"]), request["previews"])) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
