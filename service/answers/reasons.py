"""The strongest contributions of each row, in words."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from core.inspect.explanation import Explainer, strongest
from core.model.notation import value_text
from service.answers.predictions import Predictions

Texts = NDArray[np.object_]

_REASONS = 3


def number_texts(numbers: NDArray[Any]) -> list[bytes]:
    """Each number as its shortest exact JSON, many times as fast as `repr`."""
    flat = np.ascontiguousarray(numbers).ravel()
    return orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")


class Phrasebook:
    """Words that depend only on a slot, made once when first needed. `escape` suits a format."""

    def __init__(self, explainer: Explainer, escape: Callable[[str], bytes]) -> None:
        self._explainer, self._escape = explainer, escape
        self._before = np.empty(explainer.table.size, object)
        self._after = np.empty(explainer.table.size, object)
        self._known = np.zeros(explainer.table.size, bool)
        self._shows_value = np.zeros(explainer.table.size, bool)
        self._is_date = np.array([f.type == "date" for f in explainer.scorer.model.columns])

    def reasons(self, scored: Predictions) -> list[tuple[NDArray[np.bool_], Texts, Texts, Texts]]:
        """For the first, second and third reason: which rows have one, and its three pieces."""
        assert scored.slots is not None
        table = self._explainer.table
        entries = scored.slots.T * table.shape[1]
        if table.shape[1] > 1 and scored.labels is not None:
            entries += scored.labels[:, None]
        rows, found = np.arange(len(entries)), []
        for features in strongest(table.take(entries), _REASONS):
            entry = entries[rows, features]
            self._learn(entry)
            present = table.take(entry) != 0
            shown = self._shows_value[entry] & present
            values = np.full(len(rows), b"", object)
            if shown.any():
                values[shown] = self._values(
                    features[shown], scored.values[features[shown], rows[shown]]
                )
            found.append((present, self._before[entry], values, self._after[entry]))
        return found

    def _learn(self, entries: NDArray[np.intp]) -> None:
        table = self._explainer.table
        for entry in set(entries[~self._known[entries]].tolist()):
            before, after = self._explainer.reason(*divmod(entry, table.shape[1]))
            if not table.flat[entry]:
                before, after = "", None
            self._before[entry], self._after[entry] = (
                self._escape(before),
                self._escape(after or ""),
            )
            self._shows_value[entry] = after is not None
            self._known[entry] = True

    def _values(self, features: NDArray[np.intp], values: NDArray[np.float64]) -> list[bytes]:
        listing = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
        texts = listing.replace(b".0,", b",").split(b",")[:-1]
        columns = self._explainer.scorer.model.columns
        for i in np.flatnonzero(self._is_date[features]).tolist():
            texts[i] = value_text(columns[features[i]], values[i]).encode()
        return texts
