"""When two pieces of text count as the same."""

import unicodedata


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: padding, hard spaces, composed accents."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff").replace("\xa0", " "))


def fold(text: str) -> str:
    """Text without differences of case, width and spacing either."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())
