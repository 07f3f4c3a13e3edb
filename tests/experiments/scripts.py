"""Scripted replies of a chat endpoint, and evaluations to judge."""

import json

from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Interaction


def completion(content, finish_reason="stop", tokens=100):
    text = content if isinstance(content, str) else json.dumps(content)
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish_reason}],
        "usage": {"total_tokens": tokens},
    }


def in_turn(*responses):
    remaining = iter(responses)
    return lambda _: next(remaining)


def evaluation_of(**fields):
    interaction = Interaction(**fields)
    return Evaluation(
        id=interaction.id, question_type="conditional", status="scored", interaction=interaction
    )
