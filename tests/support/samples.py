"""Samples and evaluated questions for the tests of the sampler and the golden dataset."""

import json
import uuid

from ragmeter.models.sample import Sample
from tests.support.evaluations import make_evaluation

# No two of these are paraphrases.
QUESTIONS = [
    "How do I reset my password?",
    "Which countries do you ship to?",
    "Can I pay with a gift card?",
    "Is the battery covered by the warranty?",
    "Where is my invoice?",
    "The app crashes when I upload a photo",
    "Do students get a discount?",
    "매장 영업시간이 어떻게 되나요?",
    "회원 탈퇴는 어디서 하나요?",
    "What size fits a tall child?",
]


def asked(question, *, user=None, tenant=None, id=None, interaction=None, **fields):
    """The evaluation of a question."""
    interaction = {"question": question, "user": user, "tenant": tenant, **(interaction or {})}
    return make_evaluation(id or uuid.uuid4().hex, interaction=interaction, **fields)


def make_sample(id, question=None, document=None, **fields):
    """An approved sample that breaks no rule."""
    document = document or f"doc-{id}"
    valid = {
        "id": id,
        "question": question or f"What does rule {int.from_bytes(id.encode()) % 99991} say?",
        "reference_answer": "Thirty days.",
        "question_type": "single_hop_fact",
        "relevant_documents": [document],
        "relevant_chunks": [f"{document}-1"],
        "relevance_scores": {f"{document}-1": 3},
        "answerable": True,
        "review_status": "approved",
    }
    return Sample(**valid | fields)


def write_rows(path, rows):
    rows = (row if isinstance(row, dict) else row.to_json() for row in rows)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path
