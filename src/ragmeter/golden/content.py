"""What identifies a dataset's content."""

import hashlib
import json
from collections.abc import Iterable

from ragmeter.models.sample import Sample


def canonical(sample: Sample) -> str:
    """The same text for equal samples, whatever the order of their fields and keys."""
    fields = sample.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(fields, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def content_hash(bodies: Iterable[str]) -> str:
    """The SHA-256 of canonical samples, in any order."""
    digests = sorted(hashlib.sha256(body.encode()).digest() for body in bodies)
    return hashlib.sha256(b"".join(digests)).hexdigest()
