"""The monitor: stores evaluations, runs the detectors, and serves both to Prometheus."""

import asyncio

from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.topics import EVALUATIONS, FEEDBACK
from ragmeter_monitor import canary
from ragmeter_monitor.exporter import Exporter
from ragmeter_monitor.ledger import Ledger


def main(settings: Settings) -> None:
    database = open_database(settings)
    ledger = Ledger(settings, database)
    consumer = Consumer(settings, "monitor", settings.ports.monitor)
    consumer.registry.register(Exporter(database, settings.console_url))
    consumer.subscribe(
        EVALUATIONS,
        lambda batch: asyncio.to_thread(ledger.add_evaluations, batch),
        batch_size=1000,
        # Each batch writes the detectors' whole state, however few evaluations it has.
        wait_seconds=0.5,
    )
    consumer.subscribe(FEEDBACK, lambda batch: asyncio.to_thread(ledger.add_feedback, batch))
    consumer.every(1, lambda: asyncio.to_thread(ledger.accept_requested_levels))
    consumer.every(60, lambda: asyncio.to_thread(ledger.prune))
    canary.attach(consumer, settings, database)
    consumer.run()
