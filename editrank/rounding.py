"""The one way in which a score is rounded for people to read.

Python's own formatting rounds 1.625 down to 1.62, and Django's rounds it up to 1.63. Pages, mail, LaTeX and the
terminal all use these functions, so that one score is the same figure everywhere.
"""

from decimal import ROUND_HALF_UP, Decimal

#: Digits beyond this many decimals are floating-point noise. Without them, 1.6249999999999998 counts as 1.625.
_MEANINGFUL_DECIMALS = 9


def format_score(value: float, decimals: int = 2) -> str:
    """Write a score with a fixed number of decimals. A half is rounded away from zero, as on paper."""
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
