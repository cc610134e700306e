"""Turn the bytes of a text file into text. It is UTF-8, unless its byte order mark or its user says otherwise."""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import webencodings

from benchmarks.errors import RefusalError

#: Takes a whole sentence for the user, about a part of a file that was left out or had to be interpreted.
Notify = Callable[[str], None]
#: Where such sentences go, unless the caller shows them itself.
log_notice: Notify = logging.getLogger(__name__).warning

_BLOCK_BYTES = 2**16
#: With this handler, bytes that cannot be decoded become a null character. No text has one, so it marks their line.
_MARK_WITH_NULL = "editrank.mark_with_null"
codecs.register_error(_MARK_WITH_NULL, lambda error: ("\0", error.end))  # type: ignore[attr-defined]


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


def decoded_lines(name: str, file: IO[bytes], encoding: str | None, notify: Notify) -> Iterator[str]:
    """Yield a file's lines. Each but the last ends with a line feed, whichever line ends the file has."""
    expected = find_encoding(encoding or "utf-8")
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    try:
        pieces, used = webencodings.iter_decode(blocks, expected, _MARK_WITH_NULL)
        if encoding and used.name != expected.name:
            notify(f"{name} was read as {used.name} and not as {encoding}, because its byte order mark says so.")

        for number, line in enumerate(_whole_lines(pieces), 1):
            if "\0" in line:
                raise _not_text(f"{name}, line {number}", used.name)
            yield line
    except UnicodeError as error:  # A few of Python's codecs do not call the handler.
        raise _not_text(name, expected.name) from error


def _not_text(where: str, encoding: str) -> EncodingError:
    return EncodingError(f'{where}: this is not {encoding} text. Save the file as UTF-8 (in Excel, as "CSV UTF-8").')


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    unfinished = ""
    for piece in pieces:
        head, line_feed, tail = piece.rpartition("\n")
        if line_feed:
            yield from _lines_of(unfinished + head + line_feed)
            unfinished = ""
        unfinished += tail

    yield from _lines_of(unfinished.rstrip("\x1a"))  # DOS programs end a file with Ctrl-Z.


def _lines_of(text: str) -> Iterator[str]:
    return io.StringIO(re.sub(r"\r+\n|\r", "\n", text))
