"""Evaluations for the tests of the store, the pages and the report."""

from datetime import UTC, datetime, timedelta

from ragmeter.models.evaluation import ChunkVerdict, Claim, Evaluation
from ragmeter.models.interaction import Context, Interaction

POLICY = "Orders ship in two days. Refunds are possible within 30 days of delivery."
SUPPORTED = "Orders ship in two days."
INVENTED = "Refunds are possible for a year."


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def make_evaluation(id, *, faithful=True, time=None, interaction=None, **fields):
    """An answer of one supported claim, and unless it is faithful, one that is contradicted."""
    time = time or ago(1)
    answer = SUPPORTED if faithful else f"{SUPPORTED} {INVENTED}"
    cut = len(SUPPORTED)
    spans = [("supported", 0, cut, 0, cut), ("contradicted", cut + 1, len(answer), cut + 1, None)]
    claims = [
        Claim(
            verdict=verdict,
            start=start,
            end=end,
            context_id="refunds-1",
            evidence_start=evidence_start,
            evidence_end=evidence_end or len(POLICY),
        )
        for verdict, start, end, evidence_start, evidence_end in spans[: 1 if faithful else 2]
    ]
    asked = {
        "id": id,
        "time": time,
        "question": f"How long do I have to return order {id}?",
        "answer": answer,
        "contexts": [Context(id="refunds-1", document_id="refunds", text=POLICY)],
        **(interaction or {}),
    }
    found = {
        "id": id,
        "time": time,
        "question_type": "conditional",
        "language": "en",
        "status": "scored",
        "faithful": faithful,
        "hallucination_probability": 0.1 if faithful else 0.9,
        "scores": {"faithfulness": 1.0 if faithful else 0.5, "answer_relevance": 0.9},
        "claims": claims,
        "chunks": [ChunkVerdict(context_id="refunds-1", useful=True, relevance=0.9)],
        "diagnosis": "ok" if faithful else "hallucination",
        "scorer_version": "test",
        "interaction": Interaction(**asked),
    }
    return Evaluation(**found | fields)


def hostile_evaluation(number):
    """An unfaithful answer whose every text tries to break out of a page."""
    text = """</textarea></title><hostile x="1">"'onload='alert(1) {{7*7}} %(x)s"""
    return make_evaluation(
        f"{text}{number}",
        faithful=False,
        time=ago(1000 - number),
        **dict.fromkeys(("app", "release", "question_type", "language", "error"), text),
        diagnosis_evidence=text,
        checks={text: False},
        leaks=[{"context_id": text, "owner": text}],
        replay={
            "status": "replayed",
            "missed": [{"chunk": {"id": text, "text": text}, "score": 1}],
        },
        interaction={
            "question": f"{text}{number}",
            "answer": text * 2,
            "tenant": text,
            "history": [{"role": text, "content": text}],
            "metadata": {text: text},
            "contexts": [{"id": text, "document_id": text, "text": text}],
        },
    )
