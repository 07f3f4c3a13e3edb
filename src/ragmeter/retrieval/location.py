"""Where the corpus is. Light enough to import when there is none."""

import hashlib
from pathlib import Path

from ragmeter.settings import Settings

OWN_COLLECTION = "ragmeter"
TENANT_SLOT = "{tenant}"
# Local Qdrant's list of a folder's collections.
LOCAL_CATALOGUE = "meta.json"
# Past this, local Qdrant takes long to load.
LOCAL_MODE_CHUNKS = 20_000
OUTGROWN = "local mode loads the whole collection at each start: use a Qdrant server (corpus.url)"


def local_folder(settings: Settings) -> Path:
    path = settings.corpus.path
    return path.expanduser() if path else settings.home / "index"


def corpus_exists(settings: Settings) -> bool:
    corpus = settings.corpus
    return bool(corpus.url or corpus.path) or (local_folder(settings) / LOCAL_CATALOGUE).exists()


def shared_marker(settings: Settings) -> Path:
    """The file that an evaluator keeps locked while it serves this very corpus."""
    described = settings.corpus.model_dump_json() + settings.models.embedding
    digest = hashlib.sha256(f"{described}{settings.ports.evaluator}".encode()).hexdigest()
    return settings.home / f"corpus-{digest[:12]}.lock"
