"""Each topic, with its record type and key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from ragmeter.errors import BadInput
from ragmeter.models.base import Record
from ragmeter.models.dead_letter import DeadLetter
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Feedback, Interaction
from ragmeter.models.sample import Sample
from ragmeter.models.wire import from_message, to_message
from ragmeter.proto import dead_letter_pb2, evaluation_pb2, interaction_pb2, sample_pb2
from ragmeter.settings import Settings

T = TypeVar("T")
R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=Message)

MAX_RECORD_BYTES = 4 << 20
# Kafka also counts the batch's framing, and a dead letter wraps a whole record.
MAX_MESSAGE_BYTES = MAX_RECORD_BYTES + (64 << 10)


@dataclass(frozen=True)
class Topic(Generic[T]):
    name: str
    encode: Callable[[T], bytes]
    # Raises BadInput if the bytes are no such record.
    decode: Callable[[bytes], T]
    key: Callable[[T], bytes]

    def full_name(self, settings: Settings) -> str:
        return settings.kafka.prefix + self.name


def record_key(app: str | None, record_id: str) -> bytes:
    return f"{app or ''}\0{record_id}".encode()


def _parse(message_type: type[M], value: bytes) -> M:
    try:
        return message_type.FromString(value)
    except DecodeError:
        raise BadInput(f"the bytes are no {message_type.__name__} message") from None


def _topic(
    name: str, record_type: type[R], message_type: type[Message], key: Callable[[R], bytes]
) -> Topic[R]:
    return Topic(
        name,
        lambda record: to_message(record, message_type).SerializeToString(),
        lambda value: from_message(_parse(message_type, value), record_type),
        key,
    )


def _by_id(record: Interaction | Evaluation | Sample) -> bytes:
    return record_key(record.app, record.id)


def _by_trace(traces: TracesData) -> bytes:
    return traces.resource_spans[0].scope_spans[0].spans[0].trace_id


INTERACTIONS = _topic("interactions", Interaction, interaction_pb2.Interaction, _by_id)
EVALUATIONS = _topic("evaluations", Evaluation, evaluation_pb2.Evaluation, _by_id)
CANDIDATES = _topic("candidates", Sample, sample_pb2.Sample, _by_id)
FEEDBACK = _topic(
    "feedback",
    Feedback,
    interaction_pb2.Feedback,
    lambda feedback: record_key(feedback.app, feedback.interaction_id),
)
DEAD_LETTERS = _topic("dead-letters", DeadLetter, dead_letter_pb2.DeadLetter, lambda it: it.key)
# A record holds spans of one trace.
SPANS: Topic[TracesData] = Topic(
    "spans", TracesData.SerializeToString, lambda value: _parse(TracesData, value), _by_trace
)

TOPICS: tuple[Topic[Any], ...] = (
    INTERACTIONS,
    EVALUATIONS,
    CANDIDATES,
    FEEDBACK,
    SPANS,
    DEAD_LETTERS,
)
