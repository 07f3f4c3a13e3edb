from ragmeter.models.sample import Sample


def candidate(id, **fields):
    """One as the sampler fills it in, with a negative and a likely false negative."""
    texts = {
        "refunds-1": "Refunds are possible within 30 days of delivery.",
        "refunds-2": "You have 30 days to send an order back.",
        "shipping-1": "Orders ship in two days.",
    }
    filled = {
        "id": id,
        "question": "how long do i have to retrun it",
        "reference_answer": "Within 30 days of delivery.",
        "machine_drafted": True,
        "question_type": "single_hop_fact",
        "answerable": True,
        "origin": "production",
        "relevant_documents": ["refunds"],
        "relevant_chunks": ["refunds-1"],
        "relevance_scores": {"refunds-1": 3, "refunds-2": 1, "shipping-1": 0},
        "hard_negatives": ["refunds-2", "shipping-1"],
        "likely_false_negatives": ["refunds-2"],
        "evidence": [
            {"chunk_id": chunk, "document_id": chunk[:-2], "text": text}
            for chunk, text in texts.items()
        ],
        "selection": {
            "reasons": ["popular"],
            "interactions": 40,
            "users": 31,
            "traffic_share": 0.04,
        },
    }
    return Sample(**filled | fields)
