"""Finds the question, the history and the answer in what a chain took and returned.

The values are live objects in a callback, and their JSON in a trace.
"""

import re
from collections.abc import Mapping
from typing import Any

Turns = list[dict[str, str]]

_QUESTION_KEYS = (
    *("question", "query", "query_str", "user_input", "input", "messages", "message"),
    *("inputs", "query_bundle", "args", "kwargs", "request"),
)
_HISTORY_KEYS = ("chat_history", "history")
_ANSWER_KEYS = (
    *("answer", "generation", "result", "response", "output", "outputs", "output_text"),
    *("messages", "message", "text"),
)
_ROLES = {
    **dict.fromkeys(("user", "human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessageChunk"), "assistant"),
    **{role: role for role in ("system", "developer", "tool")},
}
_MAX_DEPTH = 6
# What an instrumentor records in place of an object, such as a stream that is not yet read.
_REPR = re.compile(r"<[^<>\n]*(?:object|\()[^\n]*>")


def question_in(value: Any, depth: int = _MAX_DEPTH) -> tuple[str, Turns]:
    """The question, or "" if there is none, and the turns before it."""
    if isinstance(value, str):
        return _real_text(value), []
    if turns := turns_in(value):
        last = max((at for at, turn in enumerate(turns) if turn["role"] == "user"), default=None)
        return ("", []) if last is None else (turns[last]["content"], turns[:last])
    if depth and isinstance(value, list | tuple) and value:
        return question_in(value[0], depth - 1)
    if depth and isinstance(value, Mapping):
        for inner in _candidates(value, _QUESTION_KEYS):
            question, history = question_in(inner, depth - 1)
            if question:
                given = (history_in(value.get(key)) for key in _HISTORY_KEYS)
                return question, history or next(filter(None, given), [])
    return "", []


def answer_in(value: Any, depth: int = _MAX_DEPTH) -> str:
    if isinstance(value, str):
        return _real_text(value)
    if turns := turns_in(value):
        return turns[-1]["content"] if turns[-1]["role"] == "assistant" else ""
    if depth and isinstance(value, Mapping):
        answers = (answer_in(inner, depth - 1) for inner in _candidates(value, _ANSWER_KEYS))
        return next(filter(None, answers), "")
    return ""


def turns_in(value: Any) -> Turns:
    """What the user and the assistant said, in one message or a list of them."""
    messages = value if isinstance(value, list) else [value]
    return [
        {"role": role, "content": content}
        for role, content in map(_message, messages)
        if role in ("user", "assistant") and content.strip()
    ]


def text_in(content: Any) -> str:
    """A message's content, which is text or a list of parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (
        _get(part, "text") or _get(part, "content") if _get(part, "type") in ("text", None) else ""
        for part in ({"text": part} if isinstance(part, str) else part for part in content)
    )
    return "".join(part for part in parts if isinstance(part, str))


def history_in(value: Any) -> Turns:
    """Older chains keep their history as (question, answer) pairs."""
    if (turns := turns_in(value)) or not isinstance(value, list):
        return turns
    pairs = (pair for pair in value if isinstance(pair, list | tuple))
    return turns_in([turn for pair in pairs for turn in zip(("user", "ai"), pair, strict=False)])


def _message(message: Any) -> tuple[str | None, str]:
    if isinstance(message, list | tuple) and len(message) == 2:
        role, content = message
    else:
        # LangChain nests a serialised message in one of these.
        body = _get(message, "kwargs") or _get(message, "data") or message
        role = _get(body, "role") or _get(body, "type")
        content = _get(body, "content") or _get(body, "parts") or _get(body, "contents")
    return _ROLES.get(role) if isinstance(role, str) else None, text_in(content)


def _candidates(fields: Mapping[Any, Any], keys: tuple[str, ...]) -> list[Any]:
    return [fields[key] for key in keys if key in fields]


def _real_text(text: str) -> str:
    return "" if text.isspace() or (len(text) < 500 and _REPR.fullmatch(text)) else text


def _get(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
