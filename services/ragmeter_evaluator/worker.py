"""The evaluator's worker: takes interactions from Kafka, and publishes their evaluations."""

import asyncio
import math
import time
from collections.abc import Sequence

from ragmeter.batching import batched, batched_by
from ragmeter.metrics import catalogue
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.scoring.tiers import Cost, Strata, full_share, is_drawn, seconds_left
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.tombstones import without_erased
from ragmeter.streams.consumer import Consumer
from ragmeter.streams.topics import EVALUATIONS, INTERACTIONS

_BATCH = 256
# A run of huge interactions would outlast a call's deadline, each time that it is tried.
_CHARACTERS_AT_ONCE = 2 << 20
# Results go out, and the share is decided again, after so many in full.
_FULL_AT_ONCE = 32
# Calls go to the servers in turn. With one at a time, workers would queue at the same server.
_CALLS_AT_ONCE = 4


class Worker:
    def __init__(self, settings: Settings, consumer: Consumer, evaluator: EvaluatorClient) -> None:
        self._consumer = consumer
        self._evaluator = evaluator
        self._database = open_database(settings)
        self._allowed_seconds = {
            Traffic.LIVE: settings.evaluator.max_lag_seconds,
            Traffic.BACKFILL: settings.evaluator.max_backfill_lag_seconds,
        }
        self._strata = {traffic: Strata() for traffic in self._allowed_seconds}
        self._costs = {Tier.SCREEN: Cost(0.003, horizon=500), Tier.FULL: Cost(0.3, horizon=20)}
        self._target = catalogue.FULL_TIER_TARGET.gauge(consumer.registry)
        self._target.set(1)

    async def handle(self, batch: list[Interaction]) -> None:
        # A replay must not write an erased user's text to Kafka anew.
        batch = await asyncio.to_thread(without_erased, self._database, batch)
        for traffic in Traffic:
            own = [each for each in batch if each.traffic is traffic]
            for part in batched_by(own, Interaction.characters, _CHARACTERS_AT_ONCE):
                if traffic is Traffic.RUN:  # `ragmeter run` scores its own traffic.
                    await self._publish(await self._evaluate(part, Tier.SCREEN))
                else:
                    await self._handle(part, traffic)

    async def _handle(self, interactions: list[Interaction], traffic: Traffic) -> None:
        screen, full = self._costs[Tier.SCREEN], self._costs[Tier.FULL]
        for start in range(0, len(interactions), _FULL_AT_ONCE):
            backlog = max(self._consumer.lag, len(interactions)) - start
            waited = time.time() - self._consumer.oldest_time
            left = seconds_left(self._allowed_seconds[traffic], waited)
            share = full_share(backlog, left, screen, full)
            self._target.set(share)
            if share < 1:
                await self._sample(interactions[start:], share, self._strata[traffic])
                return
            await self._publish(
                await self._evaluate(interactions[start : start + _FULL_AT_ONCE], Tier.FULL)
            )

    async def _sample(self, interactions: list[Interaction], share: float, strata: Strata) -> None:
        screened = await self._evaluate(interactions, Tier.SCREEN)
        chances = strata.chances(screened, share)
        for evaluation, chance in zip(screened, chances, strict=True):
            evaluation.inclusion_probability = chance
        await self._publish([each for each in screened if not is_drawn(each)])
        drawn = [at for at, each in enumerate(screened) if is_drawn(each)]
        for places in batched(drawn, _FULL_AT_ONCE):
            evaluations = await self._evaluate([interactions[at] for at in places], Tier.FULL)
            for evaluation, at in zip(evaluations, places, strict=True):
                evaluation.inclusion_probability = chances[at]
            await self._publish(evaluations)

    async def _evaluate(self, interactions: Sequence[Interaction], tier: Tier) -> list[Evaluation]:
        start = time.monotonic()
        size = math.ceil(len(interactions) / (_CALLS_AT_ONCE if tier is Tier.FULL else 1))
        parts = await asyncio.gather(
            *(
                asyncio.to_thread(self._evaluator.evaluate, part, tier)
                for part in batched(interactions, size)
            )
        )
        self._costs[tier].observe(time.monotonic() - start, len(interactions))
        return [evaluation for part in parts for evaluation in part]

    async def _publish(self, evaluations: Sequence[Evaluation]) -> None:
        await self._consumer.publisher.publish(EVALUATIONS, evaluations)


def main(settings: Settings) -> None:
    consumer = Consumer(settings, "worker", settings.ports.worker)
    with EvaluatorClient(settings) as evaluator:
        consumer.subscribe(INTERACTIONS, Worker(settings, consumer, evaluator).handle, _BATCH)
        consumer.run()
