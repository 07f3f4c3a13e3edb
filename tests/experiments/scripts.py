"""Scripted replies of a chat endpoint."""

import json


def completion(content, finish_reason="stop", tokens=100):
    text = content if isinstance(content, str) else json.dumps(content)
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish_reason}],
        "usage": {"total_tokens": tokens},
    }


def in_turn(*responses):
    remaining = iter(responses)
    return lambda _: next(remaining)
