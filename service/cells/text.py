"""When two pieces of text count as the same."""

import unicodedata
from typing import Literal

# Normalising a run of accents takes the square of its length, so long text is taken as it is.
_LONGEST_NORMALISED = 500


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: padding, hard spaces, composed accents."""
    return _normalised("NFC", text.strip().strip("\0\ufeff").replace("\xa0", " "))


def fold(text: str) -> str:
    """Text without differences of case, width and spacing either."""
    return " ".join(_normalised("NFKC", tidy(text)).casefold().split())


def _normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    return unicodedata.normalize(form, text) if len(text) <= _LONGEST_NORMALISED else text
