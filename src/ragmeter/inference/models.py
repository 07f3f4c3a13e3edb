"""The models that the settings name, each loaded on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ragmeter.inference.checkpoint import Checkpoint
from ragmeter.settings.models import ModelSettings

if TYPE_CHECKING:
    from ragmeter.inference.tasks import EmbeddingModel, EntailmentModel, RelevanceModel

T = TypeVar("T")


class Models:
    """Loading raises BadInput for an unusable model, and Unavailable for a failed download."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._loaded: dict[Any, Any] = {}
        self._locks: dict[Any, threading.Lock] = {}

    @property
    def entailment(self) -> EntailmentModel:
        from ragmeter.inference.tasks import EntailmentModel

        return self._load(EntailmentModel, self.settings.entailment)

    @property
    def relevance(self) -> RelevanceModel:
        from ragmeter.inference.tasks import RelevanceModel

        return self._load(RelevanceModel, self.settings.relevance)

    @property
    def embedding(self) -> EmbeddingModel:
        return self.embedder(self.settings.embedding)

    def load(self, *jobs: str) -> None:
        """Loads the jobs' models now and side by side, since each takes about a second."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.__getattribute__, jobs))

    def embedder(self, name: str, pooling: str | None = None) -> EmbeddingModel:
        """`pooling` is `mean` or `cls`; None takes the model's own."""
        from ragmeter.inference.tasks import EmbeddingModel

        return self._load(EmbeddingModel, name, pooling)

    def fingerprint(self, job: Literal["entailment", "relevance", "embedding"]) -> str:
        """Changes when the job's model or the precision does. It downloads nothing."""
        name = getattr(self.settings, job)
        model = Checkpoint(name).fingerprint if Path(name).expanduser().is_dir() else name
        return f"{model}:{self.settings.precision}"

    def _load(self, kind: Callable[..., T], name: str, *options: Any) -> T:
        key = (kind, name, options)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._loaded:
                self._loaded[key] = kind(Checkpoint(name), self.settings, *options)
        model: T = self._loaded[key]
        return model


_shared: dict[str, Models] = {}


def shared_models(settings: ModelSettings) -> Models:
    """The process's one `Models` for these settings."""
    return _shared.setdefault(settings.model_dump_json(), Models(settings))
