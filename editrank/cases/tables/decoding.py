"""Turn the bytes of a text file into text. It is UTF-8, unless its byte order mark or its user says otherwise."""

import codecs
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import webencodings

from editrank.cases.tables.limits import MAX_ROW_CHARACTERS, row_too_long
from editrank.errors import RefusalError

#: Takes a whole sentence for the user, about a part of a file that was left out or had to be interpreted.
Notify = Callable[[str], None]
#: Where such sentences go, unless the caller shows them itself.
log_notice: Notify = logging.getLogger(__name__).warning

_BLOCK_BYTES = 2**16
#: DOS programs end a file with Ctrl-Z.
_END_OF_FILE = "\x1a"
#: Each faulty conversion for Windows adds a carriage return to a line's end.
_MOST_RETURNS = 4
_WINDOWS_LINE_END = re.compile(rf"\r{{1,{_MOST_RETURNS}}}\n")
#: With this handler, bytes that cannot be decoded become a null character. No text has one, so it marks their line.
_MARK_WITH_NULL = "editrank.mark_with_null"
codecs.register_error(_MARK_WITH_NULL, lambda error: ("\0", error.end))  # type: ignore[attr-defined]


def ignore_notice(notice: str) -> None:
    """The `Notify` of a second reading, whose notices have been given already."""


class EncodingError(RefusalError):
    """A file is not text in the encoding in which it was read."""


@contextmanager
def offering_encoding(example: str) -> Iterator[None]:
    """Add to an `EncodingError` how this caller takes an encoding, such as "--encoding windows-1252"."""
    try:
        yield
    except EncodingError as error:
        raise RefusalError(f"{error} Or give its encoding, as in {example}") from error


def find_encoding(name: str) -> webencodings.Encoding:
    """Find an encoding by the name that the web or Python has for it."""
    try:
        if encoding := webencodings.lookup(name):
            return encoding
        "".encode(name)  # This refuses Python's codecs that are not for text, such as "hex".
        return webencodings.Encoding(name, codecs.lookup(name))
    except (LookupError, ValueError) as error:
        raise RefusalError(f"There is no text encoding {name!r}. Examples are windows-1252 and gbk.") from error


def decoded_text(name: str, file: IO[bytes], encoding: str | None, notify: Notify) -> str:
    """Read a whole file. Its lines end with line feeds, whichever line ends the file has."""
    return "".join(_decoded_pieces(name, file, encoding, notify)).rstrip(_END_OF_FILE)


def decoded_lines(name: str, file: IO[bytes], encoding: str | None, notify: Notify) -> Iterator[str]:
    """Yield a file's lines. Each but the last ends with a line feed, whichever line ends the file has."""
    number = 1
    unfinished = ""
    for piece in _decoded_pieces(name, file, encoding, notify):
        *line_ends, next_start = piece.split("\n")
        for line_end in line_ends:
            yield f"{unfinished}{line_end}\n"
            unfinished = ""
        number += len(line_ends)

        unfinished += next_start
        if len(unfinished) > MAX_ROW_CHARACTERS:
            raise row_too_long(f"{name}, line {number}")

    if last_line := unfinished.rstrip(_END_OF_FILE):
        yield last_line


def _decoded_pieces(name: str, file: IO[bytes], encoding: str | None, notify: Notify) -> Iterator[str]:
    expected = find_encoding(encoding or "utf-8")
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    try:
        pieces, used = webencodings.iter_decode(blocks, expected, _MARK_WITH_NULL)
        if encoding and used.name != expected.name:
            notify(f"{name} was read as {used.name} and not as {encoding}, because its byte order mark says so.")

        number = 1
        for piece in _with_line_feeds(pieces):
            text, null, _ = piece.partition("\0")
            yield text
            number += text.count("\n")
            if null:
                raise _not_text(f"{name}, line {number}", used.name)
    except UnicodeError as error:  # A few of Python's codecs do not call the handler.
        raise _not_text(name, expected.name) from error


def _not_text(where: str, encoding: str) -> EncodingError:
    return EncodingError(f'{where}: this is not {encoding} text. Save the file as UTF-8 (in Excel, as "CSV UTF-8").')


def _with_line_feeds(pieces: Iterable[str]) -> Iterator[str]:
    held_back = ""
    for piece in pieces:
        # The carriage returns at a piece's end may belong to a line feed in the next.
        text = held_back + piece
        end = max(len(text.rstrip("\r")), len(text) - _MOST_RETURNS)
        held_back = text[end:]
        yield _WINDOWS_LINE_END.sub("\n", text[:end]).replace("\r", "\n")

    yield "\n" * len(held_back)
