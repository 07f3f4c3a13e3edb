"""Validates, redacts and encodes what is about to be published."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import ValidationError

from ragmeter.errors import BadInput
from ragmeter.models.base import Record, describe
from ragmeter.models.interaction import (
    MAX_CONTEXTS,
    MAX_INTERACTION_BYTES,
    Feedback,
    Interaction,
)
from ragmeter.privacy import Redactor
from ragmeter.sdk.client import new_id
from ragmeter.sdk.transport import TOO_LARGE, Refusal
from ragmeter.streams.topics import FEEDBACK, INTERACTIONS, Topic

MAX_ITEMS = 10_000
MAX_NESTING = 32

R = TypeVar("R", bound=Record)
# An id, and the key and value for Kafka.
Admitted = tuple[str, bytes, bytes]


@dataclass
class Batch:
    ids: list[str] = field(default_factory=list)
    records: list[tuple[bytes, bytes]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


def admit_each(items: Iterable[Any], admit: Callable[[Any], Admitted]) -> Batch:
    """An invalid item is refused, and the others go on."""
    batch = Batch()
    for position, item in enumerate(items):
        try:
            record_id, key, value = admit(item)
        except BadInput as error:
            batch.refusals.append(Refusal(position, str(error)))
        else:
            batch.ids.append(record_id)
            batch.records.append((key, value))
    return batch


def require_few(count: int) -> None:
    if count > MAX_ITEMS:
        raise BadInput(f"a request may hold {MAX_ITEMS:,} items, and this one has {count:,}")


def admit_interaction(redactor: Redactor, fields: Any) -> Admitted:
    interaction = _validated(fields, Interaction)
    # Redaction takes time, so what is plainly too large is refused before it.
    if interaction.characters() > MAX_INTERACTION_BYTES:
        raise BadInput(TOO_LARGE)
    interaction = redactor.interaction(interaction)
    if not interaction.id:
        interaction.id = new_id()
    # Dated ahead, as by a local time with no zone, it would escape an erasure's tombstone.
    now = datetime.now(UTC)
    interaction.time = min(interaction.time or now, now)
    value = _encoded(INTERACTIONS, interaction)
    if len(value) > MAX_INTERACTION_BYTES:
        raise BadInput(TOO_LARGE)
    return interaction.id, INTERACTIONS.key(interaction), value


def admit_feedback(redactor: Redactor, fields: Any) -> Admitted:
    feedback = _validated(fields, Feedback)
    if not feedback.interaction_id:
        raise BadInput("interaction_id: must not be blank")
    feedback.comment = feedback.comment and redactor.text(feedback.comment)
    feedback.time = feedback.time or datetime.now(UTC)
    return feedback.interaction_id, FEEDBACK.key(feedback), _encoded(FEEDBACK, feedback)


def _validated(fields: Any, record_type: type[R]) -> R:
    if not isinstance(fields, dict):
        raise BadInput("it must be a JSON object")
    if isinstance(contexts := fields.get("contexts"), list) and len(contexts) > MAX_CONTEXTS:
        raise BadInput(f"contexts: at most {MAX_CONTEXTS:,} are allowed")
    for name in ("metadata", "scope"):
        if name in fields and _is_too_deep(fields[name]):
            raise BadInput(f"{name}: nested more than {MAX_NESTING} deep")
    try:
        return record_type.model_validate(fields)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def _encoded(topic: Topic[R], record: R) -> bytes:
    try:
        return topic.encode(record)
    except ValueError:
        # JavaScript cuts strings in the middle of a character, and JSON can carry the result.
        for name, value in record:
            try:
                json.dumps(value, ensure_ascii=False, default=_fields_or_text).encode()
            except UnicodeEncodeError:
                raise BadInput(f"{name}: holds half of a character (a lone surrogate)") from None
        raise


def _fields_or_text(value: Any) -> Any:
    return dict(value) if isinstance(value, Record) else str(value)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        if not (level := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [
            inner for each in level for inner in (each.values() if isinstance(each, dict) else each)
        ]
    return True
