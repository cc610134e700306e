import re
from collections.abc import Iterable

DEFAULT_LANGUAGE = "en"
#: The benchmarks write Chinese as `cn`, and most other people as `zh`.
_NAMES = {"en": "English", "cn": "Chinese", "zh": "Chinese", "zh-cn": "Chinese", "zh-hans": "Chinese"}


def language_code(text: str) -> str:
    """Empty if the text is no short code."""
    code = text.strip().lower()
    return code if re.fullmatch(r"[a-z]{2,3}(-[a-z]{2,4})?", code) else ""


def language_name(code: str) -> str:
    return _NAMES.get(code, code)


def find_language(word: str, codes: Iterable[str]) -> str | None:
    """The code that `word` means, be it that code, another for the same language, or its English name."""
    word, known = word.strip().lower(), list(codes)
    meant = (code for code in known if language_name(code).lower() == language_name(word).lower())
    return word if word in known else next(meant, None)
