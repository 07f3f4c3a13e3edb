"""Records what transformers computes at fp32, for the tests of ragmeter's own graphs.

Run it with an interpreter that has PyTorch and transformers.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

TARGET = Path(__file__).parents[1] / "tests/inference/reference.json"
CLASSIFIERS = {
    "entailment": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "relevance": "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
}
EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Long enough for distances beyond the 128 that DeBERTa keeps exact.
TARIFF = " ".join(f"Parcels to zone {zone} take {zone + 2} days." for zone in range(1, 26))
PAIRS = [
    ("Refunds take 5 business days.", "A refund arrives within a week or so."),
    ("The shop opens at nine.", "The shop opens at noon."),
    ("How long do refunds take?", "Refunds reach your card in 5 business days."),
    ("반품은 구매 후 30일 이내에 가능합니다.", "구매하고 한 달 안에는 반품할 수 있어요."),
    ("배송비는 얼마인가요?", "Shipping costs 3,000 won.\n\n| zone | fee |\n| 1 | ₩3,000 |"),
    ("Yes", "No"),
    (TARIFF, "Parcels to zone 2 take 4 days."),
]


@torch.inference_mode()
def main() -> None:
    recorded = {"pairs": PAIRS}
    for job, name in CLASSIFIERS.items():
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
        logits = [model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in PAIRS]
        recorded[job] = torch.stack(logits).double().round(decimals=5).tolist()
    tokenizer = AutoTokenizer.from_pretrained(EMBEDDING)
    model = AutoModel.from_pretrained(EMBEDDING, dtype=torch.float32)
    inputs = [
        tokenizer(text, truncation=True, max_length=128, return_tensors="pt") for text, _ in PAIRS
    ]
    vectors = torch.cat([model(**each).last_hidden_state.mean(1) for each in inputs])
    vectors = torch.nn.functional.normalize(vectors)
    recorded["embedding"] = vectors.double().round(decimals=5).tolist()
    TARGET.write_text(json.dumps(recorded, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
