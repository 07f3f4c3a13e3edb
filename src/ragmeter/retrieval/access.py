"""Which chunks a tenant may read. Every search, fetch and leak check asks here."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from ragmeter.retrieval.payloads import FieldPath, Layout, Point, as_text, values_at
from ragmeter.settings.retrieval import CorpusSettings


class Match(NamedTuple):
    """The field has one of these values or, with None, has no value at all."""

    path: FieldPath
    values: tuple[str, ...] | None


# A chunk passes if it meets at least one match of every clause.
Rule = tuple[tuple[Match, ...], ...]


class Access:
    def __init__(
        self, settings: CorpusSettings, layout: Layout, tenant: str | None, scope: Mapping[str, str]
    ) -> None:
        self._owners = (tenant, *settings.shared_tenants) if tenant else (*settings.shared_tenants,)
        self._shared_documents = tuple(settings.shared_documents)
        clauses: list[tuple[Match, ...]] = [
            (Match(layout.path(name), _choices(value)),) for name, value in scope.items()
        ]
        if layout.tenant:
            matches = [Match(layout.tenant, self._owners)]
            if settings.share_unowned:
                matches.append(Match(layout.tenant, None))
            if layout.document and self._shared_documents:
                matches.append(Match(layout.document, self._shared_documents))
            clauses.append(tuple(matches))
        self.rule: Rule = tuple(clauses)

    def permits(self, point: Point, document_owners: Sequence[str] = ()) -> bool:
        return (
            point.passes_filter
            and all(any(_meets(point, match) for match in clause) for clause in self.rule)
            and self.other_owner(point, document_owners) is None
        )

    def other_owner(self, point: Point, document_owners: Sequence[str] = ()) -> str | None:
        """The tenant who owns the chunk or its document, if that shuts this tenant out."""
        if point.chunk.document_id in self._shared_documents:
            return None
        for owners in (point.owners, point.parent_owners, document_owners):
            if owners and not any(owner in self._owners for owner in owners):
                return owners[0]
        return None


def _choices(value: str) -> tuple[str, ...]:
    """A scope value that was logged as a list allows any of its items."""
    if value.startswith("["):
        with suppress(orjson.JSONDecodeError):
            return tuple(map(as_text, orjson.loads(value)))
    return (value,)


def _meets(point: Point, match: Match) -> bool:
    values = values_at(point.payload, match.path)
    return not values if match.values is None else any(each in match.values for each in values)
