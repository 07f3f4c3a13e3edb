"""What a sample sends to the system under test, and how the system's reply is read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue, ValidationError

from ragmeter.errors import BadInput
from ragmeter.models.base import describe
from ragmeter.models.interaction import DEFAULT_APP, Interaction, Traffic
from ragmeter.models.sample import Sample
from ragmeter.settings.experiments import ReplyPaths

_PLACEHOLDER = re.compile(r"\{(question|history|messages|tenant|scope|app|id|scope\.[^{}]+)\}")


@dataclass(frozen=True)
class Attempt:
    """One call. A failed one has an error, and an interaction with no answer and no contexts."""

    sample: Sample
    interaction: Interaction
    error: str | None = None


class FailedCall(Exception):
    """The system gave no usable reply, for the reason in the message."""


def asked(sample: Sample) -> Interaction:
    """The sample's side of the interaction."""
    try:
        return Interaction(
            id=sample.id,
            app=sample.app or DEFAULT_APP,
            tenant=sample.tenant,
            scope=sample.scope,
            question=sample.question,
            history=sample.history,
            reference_answer=sample.reference_answer if sample.expects_answer else None,
            question_type=sample.question_type,
            traffic=Traffic.RUN,
        )
    except ValidationError as error:
        raise BadInput(f"the sample {sample.id[:80]!r}: {describe(error)}") from None


def request_values(sample: Sample) -> dict[str, Any]:
    """All that the system may know: never the reference or the labels."""
    history = [turn.to_json() for turn in sample.history]
    return {
        "question": sample.question,
        "history": history,
        "messages": [*history, {"role": "user", "content": sample.question}],
        "tenant": sample.tenant,
        "scope": dict(sample.scope),
        "app": sample.app,
        "id": sample.id,
    }


def placeholders(template: JsonValue) -> set[str]:
    return {name.partition(".")[0] for name in _PLACEHOLDER.findall(str(template))}


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A string that is one placeholder becomes the value itself; a field with none is left out."""

    def value_of(name: str) -> Any:
        return values[name] if name in values else values["scope"].get(name.partition(".")[2])

    if isinstance(template, dict):
        filled = {key: fill(part, values) for key, part in template.items()}
        return {key: part for key, part in filled.items() if part is not None}
    if isinstance(template, list):
        return [fill(part, values) for part in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return value_of(whole[1])
    return _PLACEHOLDER.sub(lambda found: str(value_of(found[1]) or ""), template)


def read_reply(question: Interaction, reply: Any, paths: ReplyPaths, seconds: float) -> Interaction:
    """A string is an answer, and a list is a retriever's contexts. Raises FailedCall."""
    fields = {
        name: _follow(reply, getattr(paths, name))
        for name in ("answer", "contexts", "input_tokens", "output_tokens")
    }
    if isinstance(reply, str):
        fields["answer"] = reply
    elif isinstance(reply, list | tuple) and fields["answer"] is None:
        fields["contexts"] = fields["contexts"] or reply
    if fields["answer"] is None and fields["contexts"] is None:
        raise FailedCall(
            f"the reply has neither {paths.answer!r} nor {paths.contexts!r}: see run.reply"
        )
    if isinstance(fields["contexts"], list | tuple):
        fields["contexts"] = [_context(each, paths) for each in fields["contexts"]]
    try:
        interaction = Interaction.model_validate(
            {**question.model_dump(exclude_unset=True), **fields, "latency_seconds": seconds}
        )
        interaction.model_dump_json()
    except ValidationError as error:
        raise FailedCall(f"the reply is not valid: {describe(error)}") from None
    except ValueError:
        raise FailedCall("the reply is not valid Unicode") from None
    return interaction


def _context(context: Any, paths: ReplyPaths) -> dict[str, Any]:
    if isinstance(context, str) and paths.context_id:
        return {"text": context}
    fields = {
        "id": _follow(context, paths.context_id),
        "document_id": _follow(context, paths.context_document),
        "text": _follow(context, paths.context_text),
    }
    if all(value is None for value in fields.values()):
        raise FailedCall("a context has neither an id nor a text: see run.reply")
    return {
        **{name: None if value is None else str(value) for name, value in fields.items()},
        "score": _follow(context, paths.context_score),
        "kind": context.get("kind") if isinstance(context, Mapping) else None,
    }


def _follow(value: Any, path: str) -> Any:
    """Goes through keys, positions and, for a function's reply, attributes."""
    for step in path.split(".") if path else ():
        if isinstance(value, Mapping):
            value = value.get(step)
        elif isinstance(value, list | tuple) and step.removeprefix("-").isdecimal():
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            value = getattr(value, step, None)
    return value
