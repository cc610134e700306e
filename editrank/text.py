"""Names and scores as people read them: cleaning names, deciding when two are the same, and rounding."""

import re
import unicodedata
from decimal import ROUND_HALF_UP, Decimal

#: Unicode's embeddings, overrides and isolates. They are invisible, and one left open reverses the text behind it.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_marks(text: str) -> str:
    """Remove the marks that change the direction of text. Arabic and Hebrew are shown rightly without them."""
    return _DIRECTION_MARKS.sub("", text)


def fold_case(name: str) -> str:
    """Reduce a name to a form in which letter case, letter width and direction marks make no difference."""
    return unicodedata.normalize("NFKC", without_direction_marks(name)).casefold()


def fold_name(name: str, separator: str = "_") -> str:
    """Fold a name's case, and replace each run of spaces, hyphens and underscores with `separator`.

    Names of models, folders and files are all compared in this form. Model keys are stored in it, so it must not
    change.
    """
    return re.sub(r"[\s_-]+", separator, fold_case(name).strip())


def name_key(name: str) -> str:
    """A name without case or separators. `Flux 1.5`, `FLUX-1.5` and `flux_1.5` share a key, but `Flux 15` does not."""
    return fold_name(name, separator="")


#: Digits beyond this many decimals are floating-point noise. Without them, 1.6249999999999998 counts as 1.625.
_MEANINGFUL_DECIMALS = 9


def format_score(value: float, decimals: int = 2) -> str:
    """Write a score with a fixed number of decimals. A half is rounded away from zero, as on paper.

    Python's own formatting rounds 1.625 down to 1.62, and Django's rounds it up to 1.63. Pages, mail, LaTeX and the
    terminal all use this function, so that one score is the same figure everywhere.
    """
    exact = Decimal(f"{value:.{_MEANINGFUL_DECIMALS}f}")
    rounded = exact.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)
    if rounded == 0:
        rounded = abs(rounded)  # or a tiny negative value would be written as -0.00
    return f"{rounded:f}"


def format_difference(value: float) -> str:
    """Write a difference between two scores, with a plus sign or a true minus sign."""
    text = format_score(value)
    if text.startswith("-"):
        return text.replace("-", "\u2212")
    return f"+{text}"
