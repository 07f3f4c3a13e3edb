"""Calls the evaluator service."""

from collections.abc import Collection, Sequence
from typing import Self

from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.models.wire import from_message, to_message
from ragmeter.proto import evaluation_pb2, evaluator_pb2, evaluator_pb2_grpc, interaction_pb2
from ragmeter.serving.rpc import open_channel, unavailable_as_error
from ragmeter.settings import Settings

_TIMEOUT_SECONDS = 600


class EvaluatorClient:
    def __init__(self, settings: Settings) -> None:
        token = settings.access.evaluator_token
        self._channel = open_channel(settings, settings.evaluator_address, token)
        self._stub = evaluator_pb2_grpc.EvaluatorServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._channel.close()

    def evaluate(
        self,
        interactions: Sequence[Interaction],
        tier: Tier = Tier.FULL,
        metrics: Collection[str] | None = None,
    ) -> list[Evaluation]:
        """Blocks. Raises Unavailable if the same call may work later."""
        request = evaluator_pb2.EvaluateRequest(
            interactions=[to_message(each, interaction_pb2.Interaction) for each in interactions],
            tier=evaluation_pb2.Tier.Value(f"TIER_{tier.name}"),
            metrics=metrics,
        )
        with unavailable_as_error():
            response = self._stub.Evaluate(request, timeout=_TIMEOUT_SECONDS)
        return [from_message(each, Evaluation) for each in response.evaluations]
