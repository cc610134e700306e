"""Turn the bytes of a table into text, and tell the person who imports it which encoding was guessed."""

import re
from dataclasses import dataclass

import chardet

from benchmarks.errors import RefusalError

#: What editors and spreadsheets save. With DOS and mainframe code pages among them, small tables are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)
#: Commas, semicolons, tabs and line ends. None of them is ever half of a character, except in UTF-16 and UTF-32.
_SEPARATORS = rb",;\x00-\x1f"
_NON_ASCII_CELL = re.compile(
    rb"(?<![^%b])" % _SEPARATORS  # From the start of a cell,
    + rb"[^%b\x80-\xff]*+" % _SEPARATORS  # over its plain ASCII,
    + rb"[\x80-\xff][^%b]*" % _SEPARATORS  # to a byte outside ASCII and the rest of the cell.
)


@dataclass(frozen=True)
class TextFile:
    """A file's name and its decoded text, in which every line ends with a line feed."""

    name: str
    text: str
    #: Empty where the encoding was given, or is UTF-8.
    guessed_encoding: str = ""

    def encoding_notice(self) -> str:
        """Name the guessed encoding, with some words by which to check it. Empty where nothing was guessed."""
        if not self.guessed_encoding:
            return ""

        words = [word[:30] for word in self.text.split() if not word.isascii()]
        examples = ", ".join(list(dict.fromkeys(words))[:3])
        evidence = f", which gives: {examples}" if examples else ""
        return (
            f"{self.name} was read as {self.guessed_encoding}{evidence}. "
            "If that is wrong, save it as UTF-8 or give --encoding."
        )


def decode_file(name: str, data: bytes, encoding: str | None = None) -> TextFile:
    """Decode a file in `encoding`, or in the detected one if none is given."""
    if encoding:
        return TextFile(name, _decode(name, data, encoding))

    detected = _detect(data)
    is_utf8 = data.isascii() or detected.lower().startswith("utf-8")
    return TextFile(name, _decode(name, data, detected), "" if is_utf8 else detected)


def _detect(data: bytes) -> str:
    sample = _sample(data)
    return chardet.detect(sample, max_bytes=len(sample) or 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _sample(data: bytes) -> bytes:
    """Join the cells that are not ASCII, each once.

    The detector weighs only the first 16 KB that it is given. In a whole table, those may all be ids and English.
    """
    if b"\0" in data:  # UTF-16 and UTF-32 cannot be cut at single bytes.
        return data

    cells = dict.fromkeys(_NON_ASCII_CELL.findall(data))
    return b"".join(b" " + cell + b" " for cell in cells)


def _decode(name: str, data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise RefusalError(f"There is no text encoding '{encoding}'. Examples are utf-8, cp1252 and gbk.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise RefusalError(f"{name}, line {line}: this is not {encoding} text. Save it as UTF-8.") from error
    if "\0" in text:
        raise RefusalError(f"{name} is not text in a known encoding. Save it as UTF-8.")

    text = re.sub(r"\r+\n|\r", "\n", text)
    # Windows programs may start a file with a byte order mark, and DOS programs end one with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\x1a")
