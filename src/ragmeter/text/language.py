"""The language of a text, from its script and its commonest words."""

import re
import unicodedata
from collections import Counter

UNDETERMINED = "und"

_SAMPLE_LENGTH = 2000
# Each script, with how many Latin letters one of its characters is worth.
_SCRIPTS = {
    "ko": (re.compile(r"[가-힣ㄱ-ㅣ]+"), 4),
    "ja": (re.compile(r"[ぁ-ヿ]+"), 4),
    "zh": (re.compile(r"[一-鿿]+"), 4),
    "ru": (re.compile(r"[Ѐ-ӿ]+"), 1),
    "el": (re.compile(r"[Ͱ-Ͽ]+"), 1),
    "he": (re.compile(r"[א-ת]+"), 1),
    "ar": (re.compile(r"[؀-ۿ]+"), 1),
    "hi": (re.compile(r"[ऀ-ॿ]+"), 1),
    "th": (re.compile(r"[ก-๛]+"), 1),
}
_LATIN_WORD = re.compile(r"[a-zß-öø-ɏḀ-ỿ]+")
_OTHER_SCRIPT = re.compile(r"[Ͱ-᳿぀-힣]")
_COMMON_WORDS = {
    "en": "the a an of and to in is are was for on with that it as be by can not you i what how "
    "do does my your this from or at have has will no",
    "es": "el la los las de del que y en un una es son por para con se no su al está puede pueden "
    "cómo qué cuál",
    "fr": "le la les de des du et en un une est sont pour dans que qui ne pas au aux vous être "
    "sur avec peuvent je",
    "de": "der die das und ist sind nicht ein eine von zu mit für den dem im auf werden können "
    "kann sie ich wie wird",
    "pt": "o os as de do da dos das que e em um uma é são para com não por pode podem ser você",
    "it": "il lo la gli le di del della che e è sono un una per con non può possono essere nel",
    "nl": "de het een van en is zijn niet voor met op dat worden kunnen je ik wordt binnen",
    "id": "yang dan di ke dari untuk dengan tidak ini itu adalah dapat bisa dalam akan anda",
    "vi": "của và là có không được trong cho các những một với này bạn thể",
}
_COMMON = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}


def detect_language(text: str) -> str:
    """An ISO 639-1 code, or `und` for a text without letters.

    A script stands for its most used language, and Latin letters are English unless the common
    words of another language show.
    """
    sample = unicodedata.normalize("NFC", text[:_SAMPLE_LENGTH]).lower()
    words = _LATIN_WORD.findall(sample)
    if not sample.isascii() and _OTHER_SCRIPT.search(sample):
        weights = Counter(
            {
                language: worth * sum(map(len, letters.findall(sample)))
                for language, (letters, worth) in _SCRIPTS.items()
            }
        )
        if weights["ja"]:
            weights["ja"] += weights.pop("zh")
        language, weight = weights.most_common(1)[0]
        # Other languages borrow English names and terms, but not English grammar.
        is_english = len(_COMMON["en"].intersection(words)) > 1
        if weight > sum(map(len, words)) * (1 if is_english else 0.25):
            return language
    if not words:
        return UNDETERMINED
    distinct = set(words)
    hits = {language: len(common & distinct) for language, common in _COMMON.items()}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] >= hits["en"] + 2 else "en"
