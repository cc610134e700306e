"""The names in an archive, which may be in any of three encodings and need not say which."""

import re
from collections.abc import Sequence

#: What accented Western letters are in the code page that zip assumes.
_WESTERN = "[\u00c0-\u00ff]{1,2}"


def encoding_of(names: Sequence[bytes]) -> str:
    """One for the whole archive. Decode before splitting: in GBK a backslash can be half a character."""
    if _fits(names, "utf-8"):
        return "utf-8"
    return "gb18030" if _fits(names, "gb18030") and not all(map(_is_western, names)) else "cp437"


def _fits(names: Sequence[bytes], encoding: str) -> bool:
    try:
        b"/".join(names).decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _is_western(name: bytes) -> bool:
    return re.sub(f"(?<=[A-Za-z]){_WESTERN}|{_WESTERN}(?=[A-Za-z])", "", name.decode("cp437")).isascii()
