"""Compiled models in memory, kept true to the store without a query for each prediction."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from core.errors import UnavailableError
from core.inspect.contributions import Explainer
from core.model.document import Model
from core.model.labels import label_text
from core.model.scorer import Scorer
from service.answers.json_answer import JsonWriter
from service.columns.encoder import Encoder
from service.store.documents import read_document
from service.store.models import ModelStore

# A parsed model, with the text that explains it, takes about this many times its JSON.
_BYTES_PER_CHARACTER = 8
_MAX_REFS = 100_000
_NUMBER_BYTES = 24


class Compiled:
    """A model with all that scoring needs."""

    def __init__(
        self, model: Model, encoder: Encoder | None = None, n_estimators: int | None = None
    ) -> None:
        self.model = model
        self.scorer = Scorer(model, n_estimators)
        self.encoder = encoder or Encoder(model)
        self._cut: tuple[int, Compiled] | None = None
        # What the cost of a request is estimated from.
        self.lookups = len(self.scorer.terms) * model.n_outputs
        self.most_bins = max(len(feature.shares) for feature in model.columns)
        self.prediction_bytes = 2 * _members(map(label_text, model.classes or ["value"]))
        self.explanation_bytes = model.n_outputs * _members(model.features)

    @cached_property
    def writer(self) -> JsonWriter:
        return JsonWriter(self.scorer)

    @property
    def explainer(self) -> Explainer:
        return self.writer.explainer

    def first(self, n_estimators: int | None) -> "Compiled":
        """The model cut to its first stumps. The last such cut is remembered."""
        if n_estimators is None:
            return self
        if not (cut := self._cut) or cut[0] != n_estimators:
            cut = self._cut = n_estimators, Compiled(self.model, self.encoder, n_estimators)
        return cut[1]


def _members(keys: Iterable[str]) -> int:
    """The bytes of a JSON object with a number under each key."""
    return sum(len(key.encode()) + _NUMBER_BYTES for key in keys)


@dataclass(eq=False)
class _Entry:
    """A model that only helpers use is never compiled here."""

    model_id: str
    document: str
    size: int
    compiled: Compiled | None = None
    compiling: threading.Lock = field(default_factory=threading.Lock)


class Registry:
    """A cache of the models last used, within `capacity` bytes, and of what each ref means."""

    def __init__(self, store: ModelStore, capacity: int) -> None:
        self._store, self._capacity = store, capacity
        self._ids: dict[str, str] = {}
        self._models: OrderedDict[str, _Entry] = OrderedDict()
        self._size = self._seen = self._era = 0
        self._lock, self._refreshing = threading.Lock(), threading.Lock()

    def cached(self, ref: str) -> Compiled | None:
        """Never waits, so the event loop may call it."""
        return entry.compiled if (entry := self._cached(ref)) else None

    def get(self, ref: str) -> Compiled:
        entry = self._cached(ref) or self._load(ref)
        # Requests that arrive together for a new model wait for one of them to compile it.
        with entry.compiling:
            if not entry.compiled:
                entry.compiled = Compiled(read_document(entry.document))
                size = len(entry.document) * _BYTES_PER_CHARACTER + entry.compiled.scorer.nbytes
                with self._lock:
                    if self._models.get(entry.model_id) is entry:
                        entry.size += size
                        self._grow(size)
        return entry.compiled

    def document(self, ref: str) -> str:
        return (self._cached(ref) or self._load(ref)).document

    def refresh(self) -> None:
        """Forget whatever has changed in the store. While that is down, all stays as it is."""
        with self._refreshing, suppress(UnavailableError):
            changes = self._store.changes_since(self._seen)
            if not changes or changes[-1][0] == self._seen:
                return
            complete = changes[0][0] == self._seen
            subjects = {subject for _, subject in changes[1:]}
            with self._lock:
                self._ids = {
                    ref: model_id
                    for ref, model_id in self._ids.items()
                    if complete and ref.partition("@")[0] not in subjects
                }
                for model_id in subjects & set(self._models) if complete else list(self._models):
                    self._size -= self._models.pop(model_id).size
                self._seen, self._era = changes[-1][0], self._era + 1

    def _cached(self, ref: str) -> _Entry | None:
        try:
            model_id = self._ids[ref]
            self._models.move_to_end(model_id)
            return self._models[model_id]
        except KeyError:
            return None

    def _load(self, ref: str) -> _Entry:
        era = self._era
        model_id = self._store.resolve(ref)
        if not (entry := self._models.get(model_id)):
            document = self._store.document(model_id)
            entry = _Entry(model_id, document, len(document))
        with self._lock:
            entry = self._models.get(model_id, entry)
            # What was read while a change came in may be stale already, so it is used only once.
            if era == self._era:
                if len(self._ids) > _MAX_REFS:
                    self._ids = {}
                self._ids[ref] = self._ids[model_id] = model_id
                if model_id not in self._models:
                    self._models[model_id] = entry
                    self._grow(entry.size)
        return entry

    def _grow(self, size: int) -> None:
        """Count so many more bytes, and make room for them."""
        self._size += size
        while self._size > self._capacity and len(self._models) > 1:
            self._size -= self._models.popitem(last=False)[1].size
