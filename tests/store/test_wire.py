"""Every record comes back from its protobuf message as it was."""

from datetime import UTC, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.models.base import Record
from ragmeter.models.dead_letter import DeadLetter
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Feedback, Interaction
from ragmeter.models.sample import Sample
from ragmeter.models.wire import from_message, to_message
from ragmeter.proto import dead_letter_pb2, evaluation_pb2, interaction_pb2, sample_pb2

MESSAGES = {
    Interaction: interaction_pb2.Interaction,
    Feedback: interaction_pb2.Feedback,
    Evaluation: evaluation_pb2.Evaluation,
    Sample: sample_pb2.Sample,
    DeadLetter: dead_letter_pb2.DeadLetter,
}
# Zeros and empty strings are what protobuf leaves out.
SCALARS = {
    str: st.sampled_from(["", "a", "환불 🙂\n"]),
    bytes: st.binary(max_size=3),
    bool: st.booleans(),
    int: st.sampled_from([0, 1, 2**31 - 1]),
    float: st.sampled_from([0.0, 0.1, 1.0, 1e300]),
    datetime: st.sampled_from([datetime.fromtimestamp(0, UTC)])
    | st.datetimes(timezones=st.just(UTC)),
    NoneType: st.none(),
}
SPECIAL = {
    "question": st.sampled_from(["Why?", "왜요?"]),
    # It travels as 32-bit floats.
    "query_vector": st.lists(st.floats(-1, 1, width=32), max_size=3),
    # Absent and empty both mean the default app.
    "app": st.just("helpdesk"),
}


def values(kind):
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return values(inner[0])
    if origin in (Union, UnionType):
        return st.one_of(*map(values, inner))
    if origin is list:
        return st.lists(values(inner[0]), max_size=2)
    if origin is dict:
        return st.dictionaries(*map(values, inner), max_size=2)
    if issubclass(kind, Enum):
        return st.sampled_from(kind)
    if issubclass(kind, Record):
        fields = kind.model_fields.items()
        return st.builds(kind, **{name: _field(name, field) for name, field in fields})
    return SCALARS[kind]


def _field(name, field):
    return SPECIAL[name] if name in SPECIAL else values(field.annotation)


@pytest.mark.parametrize("record_type", MESSAGES)
def test_round_trip(record_type):
    message_type = MESSAGES[record_type]

    @settings(max_examples=25)
    @given(values(record_type))
    def check(record):
        sent = to_message(record, message_type).SerializeToString()
        assert from_message(message_type.FromString(sent), record_type) == record

    check()


def named_types(kind):
    if isinstance(kind, type) and issubclass(kind, Record | Enum):
        yield kind
    for inner in get_args(kind):
        yield from named_types(inner)


def assert_same_shape(record_type, descriptor):
    assert set(record_type.model_fields) == set(descriptor.fields_by_name)
    for name, field in record_type.model_fields.items():
        twin = descriptor.fields_by_name[name]
        for kind in named_types(field.annotation):
            if issubclass(kind, Record):
                assert_same_shape(kind, twin.message_type)
            else:
                prefix = twin.enum_type.values[0].name.removesuffix("UNSPECIFIED")
                spelt = {each.name.removeprefix(prefix).lower() for each in twin.enum_type.values}
                assert spelt - {"unspecified"} == set(kind)


@pytest.mark.parametrize("record_type", MESSAGES)
def test_a_record_and_its_message_have_the_same_fields_and_choices(record_type):
    assert_same_shape(record_type, MESSAGES[record_type].DESCRIPTOR)


def test_what_another_client_leaves_unset_gets_the_records_default():
    message = interaction_pb2.Interaction(question="Why?", contexts=[{"text": "So."}])
    assert from_message(message, Interaction) == Interaction(question="Why?", contexts=["So."])


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"question": ""}, "question"),
        ({"traffic": 99}, "traffic"),
        ({"time": {"seconds": 1 << 60}}, "time"),
        ({"contexts": [{"score": float("nan")}]}, "contexts.0.score"),
    ],
)
def test_an_invalid_message_is_refused_by_field(fields, named):
    with pytest.raises(BadInput, match=f"^{named}: "):
        from_message(interaction_pb2.Interaction(**{"question": "Why?"} | fields), Interaction)
