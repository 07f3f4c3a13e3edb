"""Finds the chunks that an app served, and whose they are."""

from collections.abc import Iterable, Sequence

from ragmeter.models.interaction import Context
from ragmeter.retrieval.access import Access
from ragmeter.retrieval.catalogue import Catalogue
from ragmeter.retrieval.collection import Collection
from ragmeter.retrieval.corpus import Origin, Served
from ragmeter.retrieval.evidence import same_passage
from ragmeter.retrieval.filters import point_key
from ragmeter.retrieval.payloads import Point

_UNKNOWN = Origin()


class _Lookup:
    """The points that a batch of contexts names in one collection, read in few requests."""

    def __init__(
        self, catalogue: Catalogue, collection: Collection, contexts: Sequence[Context]
    ) -> None:
        self._is_divided = catalogue.is_divided(collection)
        # Where chunks have no owners, one that came with its text needs no request.
        ids = {c.id for c in contexts if c.id and (self._is_divided or not c.text.strip())}
        points = collection.with_ids([*ids, *{str(key) for key in map(point_key, ids) if key}])
        self._by_id = _grouped((point.chunk.id, point) for point in points)
        for point in points:
            # Beside an id field, a number could be either kind of id. A UUID is unmistakable.
            if isinstance(point.key, str):
                self._by_id.setdefault(point.key, [point])
        documents = {c.document_id for c in contexts if c.document_id and not self.named(c)}
        siblings = collection.of_documents(list(documents)) if self._is_divided else []
        self._by_document = _grouped((point.chunk.document_id, point) for point in siblings)
        self._owners = catalogue.document_owners([*points, *siblings])

    def named(self, context: Context) -> list[Point]:
        if not context.id:
            return []
        points = self._by_id.get(context.id) or self._by_id.get(str(point_key(context.id)), [])
        if len(points) > 1:
            # Tenants or documents may use the same id: the rest of the context tells them apart.
            points = [p for p in points if p.chunk.document_id == context.document_id] or points
            points = [p for p in points if same_passage(p.chunk.text, context.text)] or points
        return points

    def origin(self, context: Context, access: Access, has_tenant: bool) -> Origin | None:
        """None if the collection knows neither the chunk nor its document."""
        named = self.named(context)
        points = named or self._by_document.get(context.document_id, [])
        if not points:
            return None
        others = [access.other_owner(p, self._owners.get(p.chunk.document_id, ())) for p in points]
        if all(others):
            return Origin(leaked_from=others[0]) if has_tenant else _UNKNOWN
        if self._is_divided and not has_tenant:
            return _UNKNOWN
        readable = [
            point
            for point, other in zip(named, others, strict=False)
            if other is None and access.permits(point)
        ]
        # An id that names several passages gives no text: a guess would be scored as fact.
        is_clear = len({point.chunk.text for point in readable}) == 1
        return Origin(chunk=readable[0].chunk) if is_clear else _UNKNOWN


def _grouped(pairs: Iterable[tuple[str | None, Point]]) -> dict[str | None, list[Point]]:
    groups: dict[str | None, list[Point]] = {}
    for name, point in pairs:
        groups.setdefault(name, []).append(point)
    return groups


def trace(catalogue: Catalogue, served: Sequence[Served]) -> list[list[Origin]]:
    origins = [[_UNKNOWN] * len(each.contexts) for each in served]
    rows_by_home: dict[str | None, list[int]] = {}
    for row, each in enumerate(served):
        rows_by_home.setdefault(each.tenant if catalogue.is_per_tenant else None, []).append(row)
    strangers: list[tuple[int, int]] = []
    for home, rows in rows_by_home.items():
        collection = catalogue.collection_of(home)
        if collection is None:
            if home:
                strangers += [(row, at) for row in rows for at in range(len(origins[row]))]
            continue
        lookup = _Lookup(catalogue, collection, [c for row in rows for c in served[row].contexts])
        for row in rows:
            access = catalogue.access(collection, served[row].tenant, served[row].scope)
            for at, context in enumerate(served[row].contexts):
                if origin := lookup.origin(context, access, bool(served[row].tenant)):
                    origins[row][at] = origin
                elif home:
                    strangers.append((row, at))
    if strangers:
        contexts = [served[row].contexts[at] for row, at in strangers]
        for (row, at), owner in zip(strangers, _other_homes(catalogue, contexts), strict=True):
            origins[row][at] = Origin(leaked_from=owner)
    return origins


def _other_homes(catalogue: Catalogue, contexts: Sequence[Context]) -> list[str | None]:
    """The tenant in whose collection each context is, unless that one is shared."""
    settings = catalogue.settings
    owners: list[str | None] = [None] * len(contexts)
    shared: set[int] = set()
    for tenant, collection in catalogue.collections().items():
        lookup = _Lookup(catalogue, collection, contexts)
        for at, context in enumerate(contexts):
            for chunk in (point.chunk for point in lookup.named(context)):
                if (
                    tenant in settings.shared_tenants
                    or chunk.document_id in settings.shared_documents
                ):
                    shared.add(at)
                # Every collection may have a point 7.
                elif not chunk.id.isdigit() or same_passage(chunk.text, context.text):
                    owners[at] = tenant
    return [None if at in shared else owner for at, owner in enumerate(owners)]
