"""Fits the question typer on public questions and on the model-labelled ones in questions.txt."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.common import read_jsonl
from benchmarks.question_data import Question, public_questions, written_questions
from ragmeter.models.evaluation import QuestionType
from ragmeter.scoring.question_cues import question_cues
from ragmeter.scoring.question_type import PARAMETERS, TYPES
from ragmeter.text.terms import terms

WRITTEN = Path(__file__).with_name("questions.txt")

_MOST_OF_A_LABEL = 500
# The public sets are trivia and finance with noisy labels, so each label of each weighs little.
_WEIGHT_OF_A_LABEL = 25
# Its questions are long but plain, and length would otherwise stand for a second hop.
_WEIGHT_OF_XQUAD = 40
_LEAST_ROWS_OF_A_CUE = 3
# A smaller feature is held nearer to zero: single words say more of the topic than of the type.
_SIZES = {"w:": 0.45, "g:": 0.55}
_PENALTY_C = 3.0


def fit() -> None:
    known = known_terms()
    weights = fit_weights(list(written_questions(WRITTEN)), known)
    rows = ",\n".join(
        f"{json.dumps(cue, ensure_ascii=False)}:{row}" for cue, row in weights.items()
    )
    known_text = json.dumps(" ".join(sorted(known)))
    text = f'{{"known_terms":{known_text},\n"weights":{{\n{rows.replace(", ", ",")}\n}}}}\n'
    PARAMETERS.write_text(text, encoding="utf-8")


def known_terms() -> set[str]:
    """The stems that several edited English texts use."""
    texts = [row["text"] for row in read_jsonl("retrieval/mtrag_retrieval/corpus.jsonl")]
    texts += [row["text"] for row in read_jsonl("retrieval/scifact/corpus.jsonl")[:1500]]
    texts += [row["answer"] for row in read_jsonl("faithfulness/expertqa.jsonl")]
    texts += {
        row["group"]: row["answer"] for row in read_jsonl("faithfulness/ragtruth.jsonl")
    }.values()
    counts = Counter(term for text in texts for term in set(terms(text)))
    for question in written_questions(WRITTEN):
        if question.type is not QuestionType.PARAPHRASE:
            counts.update(terms(question.text) * 2)
    return {term for term, count in counts.items() if count > 1 and re.fullmatch("[a-z]+", term)}


def fit_weights(written: Sequence[Question], known: Set[str]) -> dict[str, list[int]]:
    """Each cue's weight for each type, in hundredths."""
    rng = random.Random(0)
    examples = [(each.text, each.type, 1.0) for each in written]
    # Case and a final mark say little, since many people type neither.
    examples += [
        (each.text.lower().rstrip("?."), each.type, 0.4)
        for each in written
        if each.type is not QuestionType.PARAPHRASE
    ]
    examples += [
        (f"{each.text[0].upper()}{each.text[1:].rstrip('?')}?", each.type, 0.3)
        for each in written
        if each.type is QuestionType.PARAPHRASE
    ]
    labelled = defaultdict(list)
    for each in public_questions(held_out=False):
        labelled[each.source, each.type].append(each.text)
    for (source, kind), texts in labelled.items():
        chosen = rng.sample(texts, min(len(texts), _MOST_OF_A_LABEL))
        weight = _WEIGHT_OF_XQUAD if source == "xquad" else _WEIGHT_OF_A_LABEL
        examples += [(text, kind, min(weight / len(chosen), 0.5)) for text in chosen]
    cues = [question_cues(text, known) for text, _, _ in examples]
    counts = Counter(cue for each in cues for cue in each)
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(
        {cue: _size(cue) for cue in sorted(each) if counts[cue] >= _LEAST_ROWS_OF_A_CUE}
        for each in cues
    )
    model = LogisticRegression(C=_PENALTY_C, fit_intercept=False, max_iter=1000).fit(
        rows,
        [TYPES.index(kind) for _, kind, _ in examples],
        sample_weight=[weight for *_, weight in examples],
    )
    weights = {
        cue: np.rint(100 * column * _size(cue)).astype(int).tolist()
        for cue, column in zip(vectorizer.feature_names_, model.coef_.T, strict=True)
    }
    return {cue: row for cue, row in weights.items() if max(map(abs, row)) >= 3}


def _size(cue: str) -> float:
    return _SIZES.get(cue[:2], 1.0)
