"""Compiled models in memory, kept true to the store without a query for each prediction."""

import threading
from collections import OrderedDict
from contextlib import suppress
from functools import cached_property

from core.errors import UnavailableError
from core.model.document import Model
from core.model.scorer import Scorer
from service.answers.json_answer import JsonWriter
from service.columns.encoder import Encoder
from service.store.documents import read_document
from service.store.models import ModelStore

# A parsed model, with the text that explains it, takes about this many times its JSON.
_BYTES_PER_CHARACTER = 8
_MAX_REFS = 100_000


class Compiled:
    """A model with all that scoring needs."""

    def __init__(
        self, model: Model, encoder: Encoder | None = None, n_estimators: int | None = None
    ) -> None:
        self.model = model
        self.scorer = Scorer(model, n_estimators)
        self.encoder = encoder or Encoder(model)
        self._cut: tuple[int, Compiled] | None = None

    @cached_property
    def writer(self) -> JsonWriter:
        return JsonWriter(self.scorer)

    def first(self, n_estimators: int | None) -> "Compiled":
        """The model cut to its first stumps. The last such cut is remembered."""
        if n_estimators is None:
            return self
        if not (cut := self._cut) or cut[0] != n_estimators:
            cut = self._cut = n_estimators, Compiled(self.model, self.encoder, n_estimators)
        return cut[1]


class Registry:
    """A cache of the models last used, within `capacity` bytes, and of what each ref means."""

    def __init__(self, store: ModelStore, capacity: int) -> None:
        self._store, self._capacity = store, capacity
        self._ids: dict[str, str] = {}
        self._models: OrderedDict[str, tuple[Compiled, int]] = OrderedDict()
        self._size = self._seen = self._era = 0
        self._lock, self._refreshing = threading.Lock(), threading.Lock()

    def cached(self, ref: str) -> Compiled | None:
        """Never waits, so the event loop may call it."""
        try:
            model_id = self._ids[ref]
            self._models.move_to_end(model_id)
            return self._models[model_id][0]
        except KeyError:
            return None

    def get(self, ref: str) -> Compiled:
        if compiled := self.cached(ref):
            return compiled
        era = self._era
        model_id = self._store.resolve(ref)
        entry = self._models.get(model_id) or self._load(model_id)
        with self._lock:
            # What was read while a change came in may be stale already, so it is used only once.
            if era == self._era:
                self._remember(ref, entry)
        return entry[0]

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
                    self._size -= self._models.pop(model_id)[1]
                self._seen, self._era = changes[-1][0], self._era + 1

    def _load(self, model_id: str) -> tuple[Compiled, int]:
        document = self._store.document(model_id)
        compiled = Compiled(read_document(document))
        return compiled, len(document) * _BYTES_PER_CHARACTER + compiled.scorer.nbytes

    def _remember(self, ref: str, entry: tuple[Compiled, int]) -> None:
        model_id = entry[0].model.id
        if len(self._ids) > _MAX_REFS:
            self._ids = {}
        self._ids[ref] = self._ids[model_id] = model_id
        if model_id not in self._models:
            self._models[model_id] = entry
            self._size += entry[1]
        while self._size > self._capacity and len(self._models) > 1:
            self._size -= self._models.popitem(last=False)[1][1]
