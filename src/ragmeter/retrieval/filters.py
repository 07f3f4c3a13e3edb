"""Access rules as Qdrant filters."""

import re
from collections.abc import Iterator, Mapping
from uuid import UUID

from pydantic import ValidationError
from qdrant_client import models as qdrant

from ragmeter.errors import BadInput
from ragmeter.models.base import describe
from ragmeter.retrieval.access import Match, Rule
from ragmeter.settings.retrieval import CorpusSettings

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")
_UNQUOTABLE = re.compile(r'["\\]|^$')
_NOTHING = qdrant.HasIdCondition(has_id=[])
Kind = qdrant.PayloadSchemaType


def fixed_filter(settings: CorpusSettings) -> qdrant.Filter | None:
    try:
        return qdrant.Filter.model_validate(settings.filter) if settings.filter else None
    except ValidationError as error:
        raise BadInput(f"corpus.filter is not a Qdrant filter: {describe(error)}") from None


def point_key(text: str) -> str | int | None:
    """The text as a Qdrant point id, if it can be one."""
    if _INTEGER.fullmatch(text) and not text.startswith("-"):
        return int(text)
    try:
        return str(UUID(text))
    except ValueError:
        return None


def to_filter(
    rule: Rule, indexes: Mapping[str, qdrant.PayloadIndexInfo], fixed: qdrant.Filter | None
) -> qdrant.Filter | None:
    clauses: list[qdrant.Condition] = [
        qdrant.Filter(
            # Qdrant takes an empty `should` for no condition at all.
            should=[each for match in clause for each in _conditions(match, indexes)] or [_NOTHING]
        )
        for clause in rule
    ]
    if fixed:
        clauses.append(fixed)
    return qdrant.Filter(must=clauses) if clauses else None


def _conditions(
    match: Match, indexes: Mapping[str, qdrant.PayloadIndexInfo]
) -> Iterator[qdrant.Condition]:
    if any(map(_UNQUOTABLE.search, match.path)):
        return
    key = ".".join(name if _PLAIN_NAME.fullmatch(name) else f'"{name}"' for name in match.path)
    if match.values is None:
        yield qdrant.IsEmptyCondition(is_empty=qdrant.PayloadField(key=key))
        return
    # A value arrives as text, and may be stored as a number. A server in strict mode refuses a
    # type that the field's index does not have.
    kind = indexes[key].data_type if key in indexes else None
    if match.values and kind not in (Kind.INTEGER, Kind.BOOL):
        yield qdrant.FieldCondition(key=key, match=qdrant.MatchAny(any=list(match.values)))
    numbers = [int(value) for value in match.values if _INTEGER.fullmatch(value)]
    if numbers and kind in (None, Kind.INTEGER):
        yield qdrant.FieldCondition(key=key, match=qdrant.MatchAny(any=numbers))
    for value in {"true", "false"}.intersection(match.values) if kind in (None, Kind.BOOL) else ():
        yield qdrant.FieldCondition(key=key, match=qdrant.MatchValue(value=value == "true"))
