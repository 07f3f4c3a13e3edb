"""A tiny corpus and its golden samples."""

from ragmeter.formats import write_jsonl

FACTS = [
    ("refunds", "How long does a refund take?", "A refund takes five business days to arrive."),
    ("shipping", "What does express shipping cost?", "Express shipping costs 12 dollars an order."),
    ("password", "How do I reset my password?", "Reset your password from the sign-in page."),
    ("hours", "고객센터는 몇 시까지 하나요?", "고객센터는 평일 오후 6시까지 운영합니다."),
]
CHUNKS = [{"id": f"{name}-1", "document_id": name, "text": text} for name, _, text in FACTS]


def samples(**fields):
    return [
        {
            "id": name,
            "question": question,
            "reference_answer": text,
            "question_type": "conditional" if number % 2 else "single_hop_fact",
            "relevant_chunks": [f"{name}-1"],
            "relevant_documents": [name],
            "evidence": [{"chunk_id": f"{name}-1", "text": text}],
            "review_status": "approved",
            "split": "validation",
        }
        | fields
        for number, (name, question, text) in enumerate(FACTS)
    ]


def chunk_for(question):
    return next((CHUNKS[at] for at, fact in enumerate(FACTS) if fact[1] == question), None)


def saved(path, rows):
    write_jsonl(path, rows)
    return path
