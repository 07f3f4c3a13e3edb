"""The evaluator's gRPC server: it holds the models and the corpus, and stores nothing."""

import asyncio
from contextlib import closing
from typing import Any

from ragmeter.evaluator import Evaluator
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.models.wire import from_message, to_message
from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.proto import evaluation_pb2, evaluator_pb2, evaluator_pb2_grpc
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.serving.access import require_credentials
from ragmeter.serving.lifecycle import run_until_stopped
from ragmeter.serving.rpc import errors_as_status, grpc_server
from ragmeter.settings import Settings
from ragmeter_evaluator import corpus_service

SERVICE_NAME: str = evaluator_pb2.DESCRIPTOR.services_by_name["EvaluatorService"].full_name


class _EvaluatorService(evaluator_pb2_grpc.EvaluatorServiceServicer):
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def Evaluate(
        self, request: evaluator_pb2.EvaluateRequest, context: Any
    ) -> evaluator_pb2.EvaluateResponse:
        response = evaluator_pb2.EvaluateResponse()
        with errors_as_status(context):
            evaluations = self._evaluator.evaluate(
                [from_message(each, Interaction) for each in request.interactions],
                Tier.SCREEN if request.tier == evaluation_pb2.TIER_SCREEN else Tier.FULL,
                list(request.metrics) or None,
            )
            response.evaluations.extend(
                to_message(each, evaluation_pb2.Evaluation) for each in evaluations
            )
        return response


def main(settings: Settings) -> None:
    token = settings.access.evaluator_token
    require_credentials(settings, token, "access.evaluator_token")
    require_same_key(settings, open_redactor(settings))
    models = shared_models(settings.models)
    # Healthy must mean able to score.
    models.load("entailment", "relevance", "embedding")
    with closing(DirectCorpus(settings, models)) as corpus:
        service = _EvaluatorService(Evaluator(settings, corpus))

        def register(server: Any) -> None:
            evaluator_pb2_grpc.add_EvaluatorServiceServicer_to_server(service, server)
            corpus_service.register(server, corpus)

        async def serve() -> None:
            names = [SERVICE_NAME, corpus_service.SERVICE_NAME]
            async with grpc_server(settings, settings.ports.evaluator, token, register, names):
                await asyncio.Event().wait()

        run_until_stopped(serve)
