"""Users' names and a model's numbers, made fit to read."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix

from core.model.labels import Label, label_text

# What XML forbids, and the controls that would reverse the text around a name.
_UNPRINTABLE = re.compile(
    "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)


def printable(name: Label) -> str:
    """The whole name, on one line."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", label_text(name))


def legible(name: Label, room: int = 32) -> str:
    """One line of at most `room` columns. The middle goes, since names often differ at the end."""
    text = label_text(name)
    if len(text) > 2 * room:
        text = text[:room] + text[-room:]
    text = printable(text)
    if width(text) <= room:
        return text
    tail = _start(text[::-1], room // 3)[::-1]
    return f"{_start(text, room - room // 3 - 1)}…{tail}"


def distinct(names: Iterable[Label], room: int) -> list[str]:
    """Each name made legible. Those that would then look alike show where they differ instead."""
    whole = list(map(printable, names))
    short = [legible(name, room) for name in whole]
    for alike in _repeats(short):
        shared = commonprefix([whole[i] for i in alike])  # noqa: RUF071 - these are not paths
        # From the start of the word in which they part, if that is near.
        start = len(re.sub(r"[^\W_]{1,8}$", "", shared))
        for i in alike:
            short[i] = legible("…" * bool(start) + whole[i][start:], room)
    for alike in _repeats(short):
        for number, i in enumerate(alike, 1):
            short[i] += f" ({number})"
    return short


def _repeats(texts: list[str]) -> list[list[int]]:
    """The positions of each text that occurs more than once."""
    places = defaultdict(list)
    for i, text in enumerate(texts):
        places[text].append(i)
    return [alike for alike in places.values() if len(alike) > 1]


def few(names: Sequence[Label], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + rest


def abbreviated(calendar_text: str) -> str:
    """With weekdays and months cut to three letters."""
    return re.sub(r"(?<=[A-Z][a-z]{2})[a-z]+", "", calendar_text)


def width(text: str) -> int:
    """In columns, of which a Chinese character takes two."""
    return len(text) if text.isascii() else sum(map(_columns, text))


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
