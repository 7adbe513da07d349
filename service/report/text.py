"""Users' names and a model's numbers, made fit to read."""

import re
import unicodedata

from core.model.labels import Label, label_text

# What XML forbids, and the controls that would reverse the text around a name.
_UNPRINTABLE = re.compile(
    "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)


def legible(name: Label, room: int = 32) -> str:
    """One line of at most `room` columns. The middle goes, since names often differ at the end."""
    text = label_text(name)
    if len(text) > 2 * room:
        text = text[:room] + text[-room:]
    text = _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
    if width(text) <= room:
        return text
    tail = _start(text[::-1], room // 3)[::-1]
    return f"{_start(text, room - room // 3 - 1)}…{tail}"


def width(text: str) -> int:
    """In columns, of which a Chinese character takes two."""
    return sum(map(_columns, text))


def _columns(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _start(text: str, room: int) -> str:
    for count, character in enumerate(text):
        if (room := room - _columns(character)) < 0:
            return text[:count]
    return text


def amount(value: float) -> str:
    """About three significant digits, but whole numbers in full."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def percent(share: float, decimals: int = 1) -> str:
    least = 10.0**-decimals
    if 0 < share * 100 < least:
        return f"<{least:g}%"
    return f"{share:.{decimals}%}" if abs(share) <= 1 else amount(share)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def tick_texts(ticks: list[float]) -> list[str]:
    """Evenly spaced numbers, as short as they can be and still differ."""
    largest = max(map(abs, ticks), default=0)
    unit, suffix = (1e6, "M") if 1e6 <= largest < 1e10 else (1, "")
    unit, suffix = (1e3, "k") if 1e4 <= largest < 1e6 else (unit, suffix)
    for digits in (6, 12, 17):
        texts = [
            f"{tick / unit:.{digits}g}{suffix}" if abs(tick) > largest * 1e-12 else "0"
            for tick in ticks
        ]
        if len(set(texts)) == len(texts):
            break
        unit, suffix = 1, ""
    return [re.sub("^-", "−", text) for text in texts]
