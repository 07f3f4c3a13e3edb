"""The default models against what transformers computes (scripts/record_reference.py)."""

import json
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ragmeter.inference import Models

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text(encoding="utf-8"))
PAIRS = [tuple(pair) for pair in REFERENCE["pairs"]]
TEXTS = [text for text, _ in PAIRS]
ODDS = np.exp(REFERENCE["entailment"])
CHANCES = ODDS / ODDS.sum(1, keepdims=True)
LOGITS = np.array(REFERENCE["relevance"])[:, 0]


def test_exact_graphs_match_transformers(models):
    def exact():
        return Models(models.settings.model_copy(update={"precision": "exact"}))

    assert np.log(exact().entailment.predict(PAIRS)) == pytest.approx(np.log(CHANCES), abs=2e-3)
    assert exact().relevance.score(PAIRS) == pytest.approx(LOGITS, abs=2e-3)
    vectors = np.array(REFERENCE["embedding"])
    assert exact().embedding.embed(TEXTS) == pytest.approx(vectors, abs=1e-4)


def test_fast_graphs_stay_close_to_transformers(models):
    chances = models.entailment.predict(PAIRS)
    assert (chances.argmax(1) == CHANCES.argmax(1)).all()
    assert np.abs(chances - CHANCES).mean() < 0.03
    assert models.relevance.score(PAIRS) == pytest.approx(LOGITS, abs=0.6)
    assert (models.embedding.embed(TEXTS) * REFERENCE["embedding"]).sum(1).min() > 0.995


def test_a_row_does_not_depend_on_its_batch_mates(models):
    rng = random.Random(0)
    words = " ".join(TEXTS).split()[:40]
    pairs = [(" ".join(rng.sample(words, rng.randint(1, 9))), rng.choice(words)) for _ in range(16)]
    for run in (models.entailment.predict, models.relevance.score):
        alone = np.concatenate([run([pair]) for pair in pairs])
        assert run(pairs + pairs[:2])[:-2] == pytest.approx(alone, abs=1e-3)


def test_threads_get_their_own_results(models):
    with ThreadPoolExecutor(4) as pool:
        logits = list(pool.map(lambda pair: models.relevance.score([pair])[0], PAIRS))
    assert logits == pytest.approx(models.relevance.score(PAIRS), abs=1e-3)


def test_no_input_gives_no_rows(models):
    assert models.entailment.predict([]).shape == (0, 3)
    assert models.relevance.score([]).shape == (0,)
    assert models.embedding.embed([]).shape == (0, models.embedding.dimension)


def test_empty_and_overlong_texts_get_numbers(models):
    logits = models.relevance.score([("", ""), ("\x00\u200b", "😀"), ("why", "word " * 3000)])
    assert np.isfinite(logits).all()
    assert np.linalg.norm(models.embedding.embed(["", "가" * 5000]), axis=1) == pytest.approx(1)


def test_decomposed_hangul_reads_as_composed(models):
    decomposed = tuple(unicodedata.normalize("NFD", text) for text in PAIRS[3])
    composed, other = models.entailment.predict([PAIRS[3], decomposed])
    assert other == pytest.approx(composed, abs=1e-3)


def test_token_counts_are_whole_and_a_special_token_is_text(models):
    separator, long = models.entailment.count_tokens(["[SEP]", "word " * 3000])
    assert separator > 1
    assert long == 3000
