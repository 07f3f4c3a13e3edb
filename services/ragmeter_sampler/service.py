"""Reads evaluations and feedback, and proposes candidates through an outbox."""

import asyncio
import logging
import time
from functools import partial

from ragmeter.errors import RagmeterError
from ragmeter.inference import shared_models
from ragmeter.metrics import catalogue
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Feedback
from ragmeter.models.sample import Sample
from ragmeter.sampling.documents import with_documents
from ragmeter.sampling.draft import with_full_tier
from ragmeter.sampling.live import LiveSampler
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.topics import CANDIDATES, EVALUATIONS, FEEDBACK

log = logging.getLogger(__name__)

# Nobody waits for the sampler, and a small batch costs half as much again for each record.
_BATCH_SECONDS = 1.0


def _complete(settings: Settings, examples: list[Evaluation]) -> list[Evaluation]:
    """Under load most evaluations have the screen alone, which makes a poor draft."""
    try:
        with EvaluatorClient(settings) as evaluator:
            return with_full_tier(examples, evaluator.evaluate)
    except RagmeterError as error:
        log.warning("drafting from the screen tier: %s", error)
        return examples


def _place(settings: Settings, candidates: list[Sample]) -> list[Sample]:
    with open_corpus(settings) as corpus:
        return with_documents(candidates, corpus)


def main(settings: Settings) -> None:
    embedder = shared_models(settings.models).embedding
    sampler = LiveSampler(
        settings.sampler,
        open_database(settings),
        embedder,
        partial(_complete, settings),
        partial(_place, settings),
    )
    consumer = Consumer(settings, "sampler", settings.ports.sampler)
    catalogue.SAMPLER_TOPICS.gauge(consumer.registry).set_function(lambda: sampler.topic_count)
    proposed = catalogue.CANDIDATES.counter(consumer.registry)

    async def observe(evaluations: list[Evaluation]) -> None:
        await asyncio.to_thread(sampler.observe, evaluations, time.time())

    async def note(feedback: list[Feedback]) -> None:
        await asyncio.to_thread(sampler.note_feedback, feedback)

    async def propose() -> None:
        if candidates := await asyncio.to_thread(sampler.propose, time.time()):
            await consumer.publisher.publish(CANDIDATES, candidates)
            await asyncio.to_thread(sampler.mark_sent, candidates)
            proposed.inc(len(candidates))

    consumer.subscribe(EVALUATIONS, observe, wait_seconds=_BATCH_SECONDS)
    consumer.subscribe(FEEDBACK, note, wait_seconds=_BATCH_SECONDS)
    consumer.every(settings.sampler.interval_seconds, propose)
    consumer.run()
