"""Which collection holds a tenant's chunks, and who owns their documents."""

from collections.abc import Iterable, Mapping

from ragmeter.errors import BadInput
from ragmeter.retrieval.access import Access
from ragmeter.retrieval.collection import Collection
from ragmeter.retrieval.corpus import NoCorpus
from ragmeter.retrieval.location import OWN_COLLECTION, TENANT_SLOT, local_folder
from ragmeter.retrieval.payloads import Point
from ragmeter.retrieval.stores import LocalStore, ServerStore, tenant_of
from ragmeter.settings import Settings


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings.corpus
        self._store = (
            ServerStore(self.settings)
            if self.settings.url
            else LocalStore(local_folder(settings), self.settings)
        )
        self._pattern = self.settings.collection or OWN_COLLECTION
        self.is_per_tenant = TENANT_SLOT in self._pattern

    def collection_of(self, tenant: str | None) -> Collection | None:
        """None where each tenant has a collection and this one has none."""
        if self.is_per_tenant:
            name = self._pattern.replace(TENANT_SLOT, tenant or "")
            is_tenants = tenant and name != self.settings.parent_collection
            collection = self._store.collection(name) if is_tenants else None
        elif self.settings.collection:
            collection = self._required(self._pattern, "corpus.collection")
        else:
            collection = self._store.collection(self._pattern)
            if collection is None or not collection.size:
                raise NoCorpus
        if collection:
            collection.layout.require_text(collection.name)
        return collection

    def collections(self) -> dict[str | None, Collection]:
        """Each tenant's collection or, under None, the one that they share."""
        tenants: Iterable[str | None] = [None]
        if self.is_per_tenant:
            tenants = filter(None, (tenant_of(self._pattern, name) for name in self._store.names()))
        return {tenant: each for tenant in tenants if (each := self.collection_of(tenant))}

    def is_divided(self, collection: Collection | None) -> bool:
        """Whether a question needs a tenant."""
        has_owners = collection is not None and collection.layout.tenant is not None
        has_parents = self.settings.parent_collection or self.settings.parent_tenant_field
        return self.is_per_tenant or has_owners or bool(has_parents)

    def access(
        self, collection: Collection, tenant: str | None, scope: Mapping[str, str]
    ) -> Access:
        return Access(self.settings, collection.layout, tenant, scope)

    def document_owners(self, points: Iterable[Point]) -> dict[str | None, list[str]]:
        """By document id, as `parent_collection` records them."""
        if self.settings.parent_collection is None:
            return {}
        parents = self._required(self.settings.parent_collection, "corpus.parent_collection")
        ids = list({point.chunk.document_id for point in points if point.chunk.document_id})
        owners: dict[str | None, list[str]] = {}
        for parent in parents.with_ids(ids):
            owners.setdefault(parent.chunk.id, []).extend(parent.owners)
            if not parents.layout.id or isinstance(parent.key, str):
                owners.setdefault(str(parent.key), parent.owners)
        if self.settings.parent_collection != self.settings.collection:
            for parent in parents.of_documents([id_ for id_ in ids if id_ not in owners]):
                owners.setdefault(parent.chunk.document_id, []).extend(parent.owners)
        return owners

    def close(self) -> None:
        self._store.close()

    def _required(self, name: str, setting: str) -> Collection:
        collection = self._store.collection(name)
        if collection is None:
            raise BadInput(
                f"Qdrant has no collection {name}, which {setting} names. It has: "
                f"{', '.join(self._store.names()[:20]) or 'none'}"
            )
        return collection
