"""The `Accept` header, as RFC 9110 (12.5.1) reads it."""

import re
from functools import lru_cache

_QUALITY = re.compile(r";q=(\d*\.?\d+)")
_MAX_RANGES = 100


@lru_cache(64)
def negotiate(accept: bytes, offers: tuple[str, ...]) -> str:
    """The caller's favourite among `offers`, or the first if it accepts none of them.

    The most specific range that covers an offer gives its quality. Of equally good offers, one
    that is named wins over one that a wildcard covers, and then the one named first.
    """
    ranges: dict[str, tuple[float, int]] = {}
    for position, item in enumerate(accept.decode("latin-1").lower().split(",")[:_MAX_RANGES]):
        item = "".join(item.split())
        quality = _QUALITY.search(item)
        ranges.setdefault(item.partition(";")[0], (float(quality[1]) if quality else 1, position))

    def rank(offer: str) -> tuple[float, int, int]:
        for vagueness, name in enumerate((offer, offer.partition("/")[0] + "/*", "*/*")):
            if name in ranges:
                quality, position = ranges[name]
                return (quality, -vagueness, -position) if quality else (-1, 0, 0)
        return 0, 0, 0

    return max(offers, key=rank)
