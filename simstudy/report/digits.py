"""How many digits a number is printed with."""

import math
from statistics import median

from simstudy.core.data import Floats

UNDEFINED = "n/a"
USUAL_DECIMALS = 3
MOST_DECIMALS = 6
MOST_DIGITS = 6


def decimals_for(sizes: Floats, *, usual_from: float = 0.01) -> int:
    """Decimals for a column: 3 if its smallest size is between `usual_from` and 100.

    Below that range the smallest gets two significant digits, and above it four.
    """
    positive = [size for size in abs(sizes).tolist() if 0 < size < math.inf]
    if not positive:
        return USUAL_DECIMALS
    negligible = median(positive) / 1000  # Such as the rounding error of a constant estimator.
    smallest = min(size for size in positive if size >= negligible)
    magnitude = math.floor(math.log10(smallest))
    if smallest < usual_from:
        return 1 - magnitude
    return USUAL_DECIMALS if smallest < 100 else max(0, 3 - magnitude)


def fixed(value: float, decimals: int) -> str:
    """Format to so many decimals, or in powers of ten if that would be a long string of digits."""
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else str(value)
    if abs(value) >= 10**MOST_DIGITS or decimals > MOST_DECIMALS:
        return scientific(value)
    if abs(value) >= 1:
        decimals = min(decimals, MOST_DIGITS - len(str(int(abs(value)))))
    return f"{value:z.{decimals}f}"


def never_zero(value: float, decimals: int) -> str:
    """Format a size, such as a variance, as `fixed` does but never as 0.000."""
    vanishes = 0 < abs(value) <= 0.5 * 10.0**-decimals
    return scientific(value) if vanishes else fixed(value, decimals)


def scientific(value: float) -> str:
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def significant(value: float, digits: int = 3) -> str:
    """Format for a sentence: to so many digits, with no trailing zeros."""
    if value == 0 or not math.isfinite(value):
        return fixed(value, 0)
    text = fixed(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
