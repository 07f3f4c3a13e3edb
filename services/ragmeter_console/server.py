"""The console's process: it serves the pages and the API, and stores the sampler's candidates."""

import asyncio
from contextlib import closing
from functools import partial

from ragmeter.models.sample import Sample
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.serving.http import serve_http
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.samples import add_candidates
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.topics import CANDIDATES
from ragmeter_console.app import create_app


def main(settings: Settings) -> None:
    consumer = Consumer(settings, "console", port=None)
    with closing(open_database(settings)) as database, open_corpus(settings) as corpus:
        app = create_app(settings, database, corpus, consumer.registry)

        def store(candidates: list[Sample]) -> None:
            with database.write() as connection:
                add_candidates(connection, candidates)

        consumer.subscribe(CANDIDATES, lambda candidates: asyncio.to_thread(store, candidates))
        consumer.run(partial(serve_http, app, settings, settings.ports.console))
