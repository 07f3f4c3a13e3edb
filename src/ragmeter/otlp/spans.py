"""Cuts spans down to redacted steps, which are all that the `spans` topic gets."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, SpanFlags, Status, TracesData

from ragmeter.models.base import MAX_LABEL_LENGTH
from ragmeter.models.interaction import MAX_INTERACTION_BYTES
from ragmeter.otlp.attributes import Attributes, as_label, as_mapping, read_attributes
from ragmeter.otlp.conventions import HIDDEN, read_content
from ragmeter.privacy import Redactor
from ragmeter.sdk.steps import Step
from ragmeter.sdk.traffic import RUN
from ragmeter.settings.privacy import OtlpSettings

REJECTIONS = {
    "bad_id": "a trace id must have 16 bytes and a span id 8",
    "too_large": "a span's question, answer and documents may take 1 MiB",
}

_STEP_ATTRIBUTE = "ragmeter.step"
_SCOPE_PREFIX = "ragmeter.scope."
_METADATA_PREFIX = "traceloop.association.properties."


@dataclass
class Reduced:
    # Each holds spans of one trace, and at most twice the bytes of an interaction.
    messages: list[TracesData] = field(default_factory=list)
    accepted: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    # Those that the app's own SDK dropped at its limit.
    dropped_attributes: int = 0


class SpanReducer:
    def __init__(self, settings: OtlpSettings, redactor: Redactor) -> None:
        self._redactor = redactor
        self._label_sources = {
            "app": settings.app_attributes,
            "release": settings.release_attributes,
            "tenant": settings.tenant_attributes,
            "user": settings.user_attributes,
            "question_type": ["ragmeter.question_type"],
            "traffic": ["ragmeter.traffic"],
        }

    def reduce(self, request: ExportTraceServiceRequest) -> Reduced:
        reduced = Reduced()
        traces: dict[bytes, list[Span]] = defaultdict(list)
        for resource, span in _spans(request):
            reduced.dropped_attributes += span.dropped_attributes_count
            if len(span.trace_id) != 16 or len(span.span_id) != 8 or not any(span.trace_id):
                reduced.rejected["bad_id"] += 1
                continue
            step = self._step(span, resource)
            if len(body := orjson.dumps(step)) > MAX_INTERACTION_BYTES:
                # The rest of the trace must not be scored as if this span had found nothing.
                reduced.rejected["too_large"] += 1
                bare = Step(step.id, step.parent, step.kind, step.start, step.end, flaw="too_large")
                body = orjson.dumps(bare)
            else:
                reduced.accepted += 1
            kept = Span(trace_id=span.trace_id, span_id=span.span_id)
            kept.attributes.add(key=_STEP_ATTRIBUTE).value.bytes_value = body
            traces[span.trace_id].append(kept)
        reduced.messages = [message for spans in traces.values() for message in _packed(spans)]
        return reduced

    def _step(self, span: Span, resource: Attributes) -> Step:
        attributes = read_attributes(span.attributes)
        remote = span.flags & SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
        step = Step(
            id=span.span_id.hex(),
            parent=span.parent_span_id.hex() if any(span.parent_span_id) else None,
            remote_parent=bool(remote),
            kind="chain",
            start=span.start_time_unix_nano / 1e9,
            end=span.end_time_unix_nano / 1e9,
            labels=self._labels(span, attributes, resource),
            failed=span.status.code == Status.STATUS_CODE_ERROR,
        )
        read_content(step, span.name, attributes, span.dropped_attributes_count > 0)
        self._redact(step)
        return step

    def _labels(
        self, span: Span, attributes: Attributes, resource: Attributes
    ) -> dict[str, tuple[int, str]]:
        metadata = as_mapping(attributes.get("metadata"))

        def look_up(key: str) -> str | None:
            value = attributes.get(key, resource.get(key))
            if value is None and (name := key.removeprefix("metadata.")) != key:
                value = metadata.get(name, attributes.get(_METADATA_PREFIX + name))
            return None if value == HIDDEN else as_label(value)

        sources = self._label_sources | {
            key.removeprefix("ragmeter."): [key]
            for key in attributes
            if key.startswith(_SCOPE_PREFIX)
        }
        labels = {}
        for name, keys in sources.items():
            for rank, key in enumerate(keys):
                if value := look_up(key):
                    # One character past the limit is enough for the interaction to be refused.
                    label = self._redactor.pseudonym(value) if name == "user" else value
                    labels[name] = rank, label[: MAX_LABEL_LENGTH + 1]
                    break
        if f"ragmeter={RUN}" in span.trace_state.replace(" ", "").split(","):
            labels["traffic"] = 0, RUN
        return labels

    def _redact(self, step: Step) -> None:
        slots = [
            *((vars(step), name) for name in ("question", "answer")),
            *((turn, "content") for turn in step.history),
            *((context, "text") for context in step.contexts),
        ]
        slots = [(holder, name) for holder, name in slots if holder.get(name)]
        texts = self._redactor.texts([holder[name] for holder, name in slots])
        for (holder, name), text in zip(slots, texts, strict=True):
            holder[name] = text


def steps_in(message: TracesData) -> Iterator[tuple[str, Step]]:
    """The steps in a message of the `spans` topic, each with its trace's id."""
    for _, span in _spans(message):
        yield span.trace_id.hex(), Step(**orjson.loads(span.attributes[0].value.bytes_value))


def _spans(message: ExportTraceServiceRequest | TracesData) -> Iterator[tuple[Attributes, Span]]:
    for resource_spans in message.resource_spans:
        resource = read_attributes(resource_spans.resource.attributes)
        for scope_spans in resource_spans.scope_spans:
            for span in scope_spans.spans:
                yield resource, span


def _packed(spans: list[Span]) -> Iterator[TracesData]:
    while spans:
        message, size = TracesData(), 0
        packed = message.resource_spans.add().scope_spans.add().spans
        while spans and size < MAX_INTERACTION_BYTES:
            size += spans[-1].ByteSize()
            packed.append(spans.pop())
        yield message
