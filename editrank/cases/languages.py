"""The codes and names of the languages that instructions are written in."""

import re
from collections.abc import Iterable

DEFAULT_LANGUAGE = "en"
#: The benchmarks write Chinese as `cn`, and most other people as `zh`.
_NAMES = {"en": "English", "cn": "Chinese", "zh": "Chinese", "zh-cn": "Chinese", "zh-hans": "Chinese"}


def language_code(text: str) -> str:
    """Return the text as a lower-case code such as `en` or `zh-cn`, or an empty string if it is not one."""
    code = text.strip().lower()
    return code if re.fullmatch(r"[a-z]{2,3}(-[a-z]{2,4})?", code) else ""


def language_name(code: str) -> str:
    """Return the language's English name, or the code itself if no name is known."""
    return _NAMES.get(code, code)


def find_language(word: str, codes: Iterable[str]) -> str | None:
    """Return the one of `codes` that `word` means. It may be that code, another for the same language, or its name."""
    word = word.strip().lower()
    known_codes = list(codes)
    if word in known_codes:
        return word

    name = language_name(word).lower()
    for code in known_codes:
        if language_name(code).lower() == name:
            return code
    return None
