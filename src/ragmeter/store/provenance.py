"""The columns that say whose text a row holds, so that erasure finds it."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Column, ColumnElement, Table, Text, and_, func

from ragmeter.store.tombstones import Erasure


def provenance_columns() -> list[Column[Any]]:
    return [Column("tenant", Text), Column("users", Text, nullable=False)]


def provenance(tenant: str | None, users: Iterable[str | None]) -> dict[str, str | None]:
    return {"tenant": tenant, "users": json.dumps([user for user in users if user])}


def erased_by(table: Table, erasure: Erasure) -> ColumnElement[bool]:
    conditions = []
    if erasure.tenant is not None:
        conditions.append(table.c.tenant == erasure.tenant)
    if erasure.user is not None:
        # Not LIKE, which ignores case in SQLite.
        conditions.append(
            func.replace(table.c.users, json.dumps(erasure.user), "") != table.c.users
        )
    return and_(*conditions)
