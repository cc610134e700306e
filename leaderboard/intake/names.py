"""Guess the encoding of an archive's file names, which a tar never states and a zip need not state."""

import re
from collections.abc import Sequence

import chardet

#: UTF-8, and the code pages in which Windows writes the names in a zip. Korean (cp949) is left out on purpose:
#: with it among the candidates, about one in five short Chinese names is read as Korean.
_ENCODINGS = ("utf-8", "cp437", "cp852", "cp857", "cp866", "gb18030", "big5hkscs", "cp932")
#: A run of letters and spaces. A byte outside ASCII takes the next one along, which may be its second half.
_PHRASE = re.compile(rb"(?:[\x80-\xff][\x30-\xff]?|[A-Za-z ])+")


def encoding_of(names: Sequence[bytes]) -> str:
    """Return one encoding for all the names in an archive. Names in plain ASCII count as UTF-8.

    Decode a name before splitting it into folders: in GBK and Shift JIS, a backslash can be half of a character.
    """
    sample = _sample(names)
    guess = chardet.detect(
        sample,
        max_bytes=len(sample) or 1,
        include_encodings=_ENCODINGS,
        no_match_encoding="cp437",
        compat_names=False,
    )
    return guess["encoding"] or "cp437"


def _sample(names: Sequence[bytes]) -> bytes:
    """Join the phrases that are not ASCII, each once.

    Whole paths mislead the detector, because they repeat one short folder name among much ASCII.
    """
    phrases = _PHRASE.findall(b"/".join(name for name in names if not name.isascii()))
    return b"".join(b" " + phrase + b" " for phrase in dict.fromkeys(phrases) if not phrase.isascii())
