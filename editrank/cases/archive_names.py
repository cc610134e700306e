"""Read the names in an archive, whose encoding a tar never states and a zip need not state.

Names are read as UTF-8, and no other encoding is guessed. Where they are not UTF-8, their bytes are written out in
brackets, as in `[[c4a3d0cd]]/add/1.png`. That keeps different names apart, and never passes for a real name.

A name that is known already, such as a category's, can still be found among them by its `misreadings`.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from zipfile import ZipInfo

#: Stands for a backslash that may be a folder's end, or the second half of a character in GBK, Big5 or Shift JIS.
DOUBTFUL_BACKSLASH = "\N{REVERSE SOLIDUS OPERATOR}"

_UTF8_FLAG = 0x800
#: What a zip's member says of the system that wrote it: Unix or macOS. Windows writes unmarked names in a code page.
_UTF8_SYSTEMS = (3, 19)
#: Bytes outside ASCII. Each takes the next byte along if that could be its second half, unless it is a backslash.
_UNREADABLE_BYTES = re.compile(rb"((?:[\x80-\xff][\x40-\x5b\x5d-\x7e]?)+)(\\?)")
_UNREADABLE_TEXT = re.compile(r"\[\[[0-9a-f]+\]\]|\N{REPLACEMENT CHARACTER}")
#: The encodings in which Windows, and older Unix systems, write the names in an archive.
_ENCODINGS = (
    *("cp437", "cp720", "cp737", "cp775", "cp850", "cp852", "cp857", "cp862", "cp866", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1258", "gb18030", "cp932", "cp949", "cp950", "euc-jp", "utf-8"),
)


def read_names(raw_names: Sequence[bytes]) -> list[str]:
    """Read all the names of one archive or folder, with a slash between their parts.

    If one is not UTF-8, none is taken for it, since a short name in a code page can be valid UTF-8 by chance.
    """
    try:
        return [raw.decode("utf-8").replace("\\", "/") for raw in raw_names]
    except UnicodeDecodeError:
        return [_written_out(raw) for raw in raw_names]


def zip_names(infos: Sequence[ZipInfo]) -> list[str]:
    """Read the names of a zip's members. Those that are marked as UTF-8 are certain, whatever the others are."""
    unmarked = [info for info in infos if not info.flag_bits & _UTF8_FLAG]
    # `zipfile` has read these as cp437. Encoding them again gives back their bytes.
    raw_names = [info.orig_filename.encode("cp437") for info in unmarked]
    is_from_unix = all(info.create_system in _UTF8_SYSTEMS for info in unmarked)
    readings = read_names(raw_names) if is_from_unix else map(_written_out, raw_names)
    names = dict(zip(unmarked, readings, strict=True))
    return [names.get(info, info.filename.replace("\\", "/")) for info in infos]


def is_unreadable(name: str) -> bool:
    """Tell whether some of a name's characters could not be read."""
    return bool(_UNREADABLE_TEXT.search(name))


def misreadings(name: str) -> list[str]:
    """List what `read_names` can make of this name or path, in an archive that does not state its encoding."""
    if name.isascii():
        return []

    raw_names = [unicodedata.normalize("NFD", name).encode("utf-8", "replace")]
    for encoding in _ENCODINGS:
        with suppress(UnicodeEncodeError):
            raw_names.append(name.encode(encoding))

    readings = []
    for raw in dict.fromkeys(raw_names):
        readings.append(_written_out(raw))
        readings += read_names([raw])
    return list(dict.fromkeys(readings))


def _written_out(raw: bytes) -> str:
    def in_brackets(match: re.Match[bytes]) -> bytes:
        unreadable, backslash = match.groups()
        ending = DOUBTFUL_BACKSLASH if backslash else ""
        return f"[[{unreadable.hex()}]]{ending}".encode()

    return _UNREADABLE_BYTES.sub(in_brackets, raw).decode().replace("\\", "/")
