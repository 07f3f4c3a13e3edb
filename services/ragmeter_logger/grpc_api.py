"""The logger over gRPC: its own service and OTLP's."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from ragmeter.errors import BadInput, Unavailable
from ragmeter.models.wire import message_fields
from ragmeter.proto import logger_pb2, logger_pb2_grpc
from ragmeter_logger.admission import Batch, require_few
from ragmeter_logger.intake import Intake

SERVICE_NAMES = [
    logger_pb2.DESCRIPTOR.services_by_name["LoggerService"].full_name,
    trace_service_pb2.DESCRIPTOR.services_by_name["TraceService"].full_name,
]


class Servicer:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def register(self, server: Any) -> None:
        servicer: Any = self
        logger_pb2_grpc.add_LoggerServiceServicer_to_server(servicer, server)
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(servicer, server)  # type: ignore[no-untyped-call]

    async def LogInteractions(
        self, request: logger_pb2.LogInteractionsRequest, context: Any
    ) -> logger_pb2.LogInteractionsResponse:
        async with self._errors_as_status(context):
            require_few(len(request.interactions))
            batch = await self._intake.interactions(map(message_fields, request.interactions))
            return logger_pb2.LogInteractionsResponse(ids=batch.ids, refusals=_refusals(batch))

    async def LogFeedback(
        self, request: logger_pb2.LogFeedbackRequest, context: Any
    ) -> logger_pb2.LogFeedbackResponse:
        async with self._errors_as_status(context):
            require_few(len(request.feedback))
            batch = await self._intake.feedback(map(message_fields, request.feedback))
            return logger_pb2.LogFeedbackResponse(refusals=_refusals(batch))

    async def Export(
        self, request: trace_service_pb2.ExportTraceServiceRequest, context: Any
    ) -> trace_service_pb2.ExportTraceServiceResponse:
        async with self._errors_as_status(context):
            return await self._intake.traces(request)

    @asynccontextmanager
    async def _errors_as_status(self, context: Any) -> AsyncIterator[None]:
        try:
            yield
        except Exception as error:
            code = grpc.StatusCode.INTERNAL
            if isinstance(error, BadInput):
                code = grpc.StatusCode.INVALID_ARGUMENT
            elif isinstance(error, Unavailable):
                code = grpc.StatusCode.UNAVAILABLE
            await context.abort(code, self._intake.report(error))


def _refusals(batch: Batch) -> list[logger_pb2.Refusal]:
    return [
        logger_pb2.Refusal(index=position, reason=reason) for position, reason in batch.refusals
    ]
