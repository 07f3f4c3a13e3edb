"""A consumer for the tests: copies interactions to the feedback topic, and fails on request."""

import logging
import random

from ragmeter.errors import Unavailable
from ragmeter.models.interaction import Feedback
from ragmeter.settings import load_settings
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.topics import FEEDBACK, INTERACTIONS

logging.basicConfig()
settings = load_settings()
consumer = Consumer(settings, "copier", settings.ports.worker)
outages = random.Random(0)


async def copy(interactions):
    if outages.random() < 0.05:
        raise Unavailable("a passing outage")
    for interaction in interactions:
        if interaction.question.startswith("poison"):
            raise KeyError(interaction.question)
    copies = [Feedback(interaction_id=each.id, kind="handoff") for each in interactions]
    await consumer.publisher.publish(FEEDBACK, copies)


consumer.subscribe(INTERACTIONS, copy, batch_size=100)
consumer.run()
