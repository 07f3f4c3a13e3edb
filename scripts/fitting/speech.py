"""Fits the classifier that tells a claim from a courtesy and a refusal."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import faithfulness_data as data
from benchmarks.faithfulness_help_desk import FITTED, help_desk
from ragmeter.scoring.faithfulness.acts import LONGEST, PARAMETERS, Act, cues
from ragmeter.text.korean import korean_stem
from ragmeter.text.segments import split_segments
from ragmeter.text.terms import STOP_WORDS, words

WRITTEN = Path(__file__).with_name("speech.txt")

_CHOICE = re.compile(r"\{([^{}]*)\}")
_FILLERS = {
    "en": {
        "TOPIC": "parking,billing,gift cards,the spa,insurance,delivery times,Wi-Fi,storage,lunch,"
        "student discounts,the warranty,visas,overtime,a gym,exports,night buses,tax forms",
        "NAME": "Sam,Priya,Mr. Okafor,Lena,Jo,Maria Costa,Wei,Tom Hale",
    },
    "ko": {
        "TOPIC": "주차장,보험,배송,할인,연차,헬스장,상품권,환전,증명서,와이파이,셔틀 운행,세금 "
        "신고",
        "NAME": "지수,박서준,이하늘,최유진,정우",
    },
}
_DRAWS = 120
_WEIGHT_OF_A_DRAW = 0.35
_WEIGHT_OF_A_PUBLIC_CLAIM = 0.5
_WEIGHT_OF_A_SUPPORT_CLAIM = 1.5
_LEAST_CLAIM = 15
_LEAST_ROWS_OF_A_CUE = 2
_PENALTY_C = 6.0
_LEAST_WEIGHT = 8


def fit() -> None:
    examples = [*_written(), *_public_claims(), *_support_claims()]
    found = [cues(text) for text, _, _ in examples]
    counts = Counter(cue for each in found for cue in each)
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(
        {cue: 1 for cue in sorted(each) if counts[cue] >= _LEAST_ROWS_OF_A_CUE} for each in found
    )
    model = LogisticRegression(C=_PENALTY_C, fit_intercept=False, max_iter=1000).fit(
        rows,
        [act.value for _, act, _ in examples],
        sample_weight=[weight for *_, weight in examples],
    )
    of_act = dict(zip(model.classes_, model.coef_, strict=True))
    fitted = {}
    for act in (Act.COURTESY, Act.REFUSAL):
        hundredths = (100 * (of_act[act.value] - of_act[Act.CLAIM.value])).round().astype(int)
        weights = zip(vectorizer.feature_names_, hundredths.tolist(), strict=True)
        fitted[act.value] = {cue: each for cue, each in weights if abs(each) >= _LEAST_WEIGHT}
    text = json.dumps(fitted, ensure_ascii=False, separators=(",", ":"))
    PARAMETERS.write_text(text + "\n", encoding="utf-8")


def _written() -> Iterator[tuple[str, Act, float]]:
    draw = random.Random(0)
    for line in WRITTEN.read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            act = Act(line[2:])
        elif line and not line.startswith("//"):
            sentences = sorted({_drawn(line, draw) for _ in range(_DRAWS)})
            # A line of few variants would otherwise be drowned by those of many.
            weight = max(_WEIGHT_OF_A_DRAW, min(20 / len(sentences), 2))
            yield from ((sentence, act, weight) for sentence in sentences)


def _drawn(line: str, draw: random.Random) -> str:
    text = _CHOICE.sub(lambda choice: draw.choice(choice[1].split("|")), line)
    for slot, fillers in _FILLERS["en" if line.isascii() else "ko"].items():
        text = text.replace(slot, draw.choice(fillers.split(",")))
    return " ".join(text.split())


def _support_claims() -> Iterator[tuple[str, Act, float]]:
    """Claims that address the customer, as courtesies do."""
    texts = {
        each.interaction.answer
        for language in ("en", "ko")
        for each in data.support_claims(language, language)
    }
    texts |= {
        segment.text
        for each in help_desk(FITTED)
        for start, _ in each.row["unsupported_spans"]
        for segment in split_segments(each.interaction.answer)
        if segment.start < start < segment.end
    }
    claims = [text for text in sorted(texts) if _LEAST_CLAIM <= len(text) <= LONGEST]
    return ((text, Act.CLAIM, _WEIGHT_OF_A_SUPPORT_CLAIM) for text in claims)


def _public_claims() -> Iterator[tuple[str, Act, float]]:
    """Sentences of passages, and of the half of KLUE that faithfulness is not measured on."""
    measured = {each.group for each in data.klue()}
    texts = {
        each.interaction.answer for each in data.public("klue_nli") if each.group not in measured
    }
    texts |= {
        context.text
        for each in data.public("ragtruth_hard")
        for context in each.interaction.contexts
    }
    sentences = {each.text for text in texts for each in split_segments(text) if not each.key}
    draw = random.Random(0)
    for sentence in sorted(sentences):
        if len(sentence) <= LONGEST and sentence.endswith("."):
            yield sentence, Act.CLAIM, _WEIGHT_OF_A_PUBLIC_CLAIM
        # Most courtesies are short, but so is an answer such as a name.
        if nouns := [each for each in words(sentence)[:-1] if each not in STOP_WORDS]:
            start = draw.randrange(len(nouns))
            fragment = " ".join(map(korean_stem, nouns[start : start + draw.randint(1, 3)]))
            yield fragment, Act.CLAIM, _WEIGHT_OF_A_PUBLIC_CLAIM
