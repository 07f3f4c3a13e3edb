"""What a route is given: what the process shares, and who asks."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from ragmeter.errors import BadInput
from ragmeter.privacy import Redactor
from ragmeter.retrieval.corpus import Corpus
from ragmeter.settings import Settings
from ragmeter.store.database import Database


class NotFound(BadInput):
    """Nothing is stored under what the address names."""


@dataclass(frozen=True)
class Visit:
    request: Request
    settings: Settings
    database: Database
    corpus: Corpus
    redactor: Redactor
    reviewer: str


async def _visit(request: Request) -> Visit:
    return Visit(request=request, reviewer=request.state.reviewer, **request.app.state.shared)


Visiting = Annotated[Visit, Depends(_visit)]
