"""The baseline, in transformers at fp32. It imports nothing of ragmeter, so any Python can run it.

Reads a model's name and each answer's (passage, sentence) pairs as JSON on standard input, and
writes the time taken and each pair's probability of entailment.
"""

import json
import sys
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 8


@torch.inference_mode()
def main() -> None:
    job = json.load(sys.stdin)
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    model = AutoModelForSequenceClassification.from_pretrained(job["model"], dtype=torch.float32)

    def entail(pairs: list[list[str]]) -> list[float]:
        premises, hypotheses = map(list, zip(*pairs, strict=True))
        inputs = tokenizer(
            premises, hypotheses, padding=True, truncation=True, max_length=512, return_tensors="pt"
        )
        return model(**inputs).logits.softmax(1)[:, model.config.label2id["entailment"]].tolist()

    entail([["A first call is slow.", "This one is not timed."]])
    start = time.process_time()
    chances = [
        chance
        for batches in job["answers"]
        for pairs in batches
        for at in range(0, len(pairs), BATCH)
        for chance in entail(pairs[at : at + BATCH])
    ]
    json.dump({"seconds": time.process_time() - start, "chances": chances}, sys.stdout)


if __name__ == "__main__":
    main()
