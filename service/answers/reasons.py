"""What pushes each row most strongly towards its label, in words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.inspect.contributions import Explainer
from core.model.labels import label_text
from core.model.notation import value_text
from core.model.terms import Level, Side
from service.answers.predictions import Run

Texts = NDArray[np.object_]

_REASONS = 3
_REMEMBERED = 20_000


def number_texts(numbers: NDArray[Any]) -> list[bytes]:
    """Each number as its shortest exact JSON, many times as fast as `repr`."""
    flat = np.ascontiguousarray(numbers).ravel()
    return orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")


@dataclass(frozen=True)
class Reasons:
    """Each is (ranks, rows), the strongest first. A row with fewer reasons has empty texts."""

    sentences: Texts
    features: Texts


class Phrasebook:
    """Writes reasons such as "age is 23 (at most 25): +0.41 towards yes". `escape` suits a format.

    The brackets tell which part of the feature's contribution is the largest: its range, a part
    of the calendar, or the feature that it is paired with.
    """

    def __init__(self, explainer: Explainer, escape: Callable[[str], bytes]) -> None:
        self._explainer, self._scorer, self._escape = explainer, explainer.scorer, escape
        self._model = model = explainer.scorer.model
        self._names = np.array([escape(name) for name in model.features], object)
        self._plain = np.array(
            [f.type == "number" and not (f.notation or f.unit) for f in model.columns]
        )
        # For each feature its parts, the first repeated to fill the row.
        owned: list[list[int]] = [[] for _ in model.features]
        for part, feature in enumerate(explainer.part_features.tolist()):
            owned[feature].append(part)
        most = max(map(len, owned))
        self._parts = np.array([own + own[:1] * (most - len(own)) for own in owned])
        remembering = lru_cache(_REMEMBERED)
        self._value, self._bracket, self._ending = map(
            remembering, (self._write_value, self._write_bracket, self._write_ending)
        )

    def reasons(self, run: Run) -> Reasons:
        """For an amount, which has no label, they are the largest in either direction."""
        scored = run.predicted
        entries, rows = self._scorer.entries(scored.slots), np.arange(len(scored.scores))
        labels = np.zeros(len(rows), np.intp) if scored.labels is None else scored.labels
        parts = self._explainer.parts(entries, labels)
        if len(self._model.classes or ()) == 2:
            parts *= 2.0 * labels - 1
        amounts = self._explainer.by_feature(parts).T
        pushes = np.array(amounts if self._model.classes else np.abs(amounts), order="C")
        ranked = np.empty((min(_REASONS, pushes.shape[1]), len(rows)), np.intp)
        present = np.empty(ranked.shape, bool)
        for rank in range(len(ranked)):
            ranked[rank] = strongest = pushes.argmax(axis=1)
            present[rank] = pushes[rows, strongest] > 0
            pushes[rows, strongest] = 0
        # Each reason is `of` a feature, `at` a row.
        of, at = ranked[present], np.nonzero(present)[1]
        amount, candidates = amounts[at, of], self._parts[of]
        sizes = parts[candidates, at[:, None]] * np.sign(amount)[:, None]
        part = candidates[np.arange(len(at)), sizes.argmax(axis=1)]
        sentences, features = np.full((2, *ranked.shape), b"", object)
        features[present] = self._names[of]
        sentences[present] = (
            self._names[of]
            + self._values(of, run.values[of, at])
            + _each(self._bracket, part, entries[self._explainer.part_terms[part], at])
            + _each(self._ending, labels[at], _rounded(amount))
        )
        return Reasons(sentences, features)

    def _values(self, features: Ints, values: Floats) -> Texts:
        listing = b" is " + orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
        pieces = listing.replace(b".0,", b",").replace(b",", b", is ").split(b",")
        texts = np.array(pieces[: len(values)], object)
        worded = ~self._plain[features] | np.isnan(values)
        if worded.any():
            texts[worded] = _each(self._value, features[worded], values[worded])
        return texts

    def _write_value(self, position: float, value: float) -> bytes:
        feature = self._model.columns[int(position)]
        if value != value:
            return b" is missing"
        if not feature.categories:
            return self._escape(f" is {value_text(feature, value)}")
        known = value < len(feature.categories)
        return self._escape(f" is {feature.categories[int(value)] if known else 'unseen'}")

    def _write_bracket(self, part: float, entry: float) -> bytes:
        index = self._explainer.part_terms[int(part)]
        term, cell = self._scorer.terms[index], int(entry) - self._scorer.spans[index].start
        own = term.sides[self._explainer.part_sides[int(part)]]
        if len(term.sides) == 1:
            level = own.levels[own.level_of_slot[cell]]
            words = [level.label] * (level.kind == "range") + ["special"] * (
                level.kind == "special"
            )
        else:
            cells = zip(term.sides, divmod(cell, len(term.sides[1])), strict=True)
            words = [
                _as_partner(side, side.levels[i], side.axis.feature is own.axis.feature)
                for side, i in cells
                if side is not own or side.axis.part
            ]
        return self._escape(f" ({', '.join(words)})") if words else b""

    def _write_ending(self, label: float, amount: float) -> bytes:
        model = self._model
        size = (
            f"{amount:+,.0f}"
            if abs(amount) >= 100
            else f"{amount:+.2{'f' if abs(amount) >= 0.1 else 'g'}}"
        )
        if model.classes:
            return self._escape(f": {size} towards {label_text(model.classes[int(label)])}")
        if model.loss != "squared":
            size = f"×{np.exp(min(amount, 700)):.{3 if abs(amount) >= 0.01 else 5}g}"
        return self._escape(f": {size} on {model.target}")


def _as_partner(side: Side, level: Level, same_feature: bool) -> str:
    if same_feature:
        return level.label
    # A level may gather many categories, so it is not spelt out.
    return f"with {side.axis.feature.name}" + f" {level.label}" * (len(level.categories) < 2)


def _rounded(amounts: Floats) -> Floats:
    """To the digits that a reason shows, so that few distinct endings need writing."""
    sizes = np.floor(np.log10(np.maximum(np.abs(amounts), 1e-300)))
    unit: Floats = 10.0 ** np.where(sizes >= 2, 0, np.minimum(sizes - 1, -2))
    return np.rint(amounts / unit) * unit


def _each(write: Callable[[float, float], bytes], first: Ints, second: NDArray[Any]) -> Texts:
    """`write` for each pair of numbers, called once for each distinct pair."""
    pairs = first.astype(complex)
    # Infinity stands for NaN, which would make every missing value distinct.
    pairs.imag = np.fmin(second, np.inf)
    distinct, places = np.unique(pairs, return_inverse=True)
    seconds = np.where(np.isinf(distinct.imag), np.nan, distinct.imag)
    return np.array(list(map(write, distinct.real.tolist(), seconds.tolist())), object)[places]
