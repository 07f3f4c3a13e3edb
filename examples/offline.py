"""Articles, an embedder and a writer that let the examples run with no download and no API key."""

import re
import zlib

DIMENSION = 512
ARTICLES = {
    "refunds": "Refunds are paid within 14 days. Call 415-555-0132 if a refund is late.",
    "shipping": "Shipping is free for orders over $50. Delivery takes 3 working days.",
    "exchanges": "교환은 배송 완료 후 7일 이내에 신청할 수 있습니다.",
}
QUESTIONS = ["When are refunds paid?", "교환은 언제까지 신청할 수 있나요?"]
PROMPT = "Answer from this context alone.\n\nContext: {context}\n\nQuestion: {question}"


def embed(text: str) -> list[float]:
    vector = [0.0] * DIMENSION
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSION] += 1
    return vector


def write_answer(prompt: str) -> str:
    """Quotes the first sentence of the context, where your app would call an LLM."""
    return prompt.partition("Context: ")[2].partition(".")[0] + "."
