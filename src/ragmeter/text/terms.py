"""The content terms of a text, normalised so that two forms of a word compare equal."""

import re
import threading
import unicodedata
from itertools import chain

import Stemmer

from ragmeter.text.korean import is_hangul, korean_stem
from ragmeter.text.memo import WordMemo

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being
    below between both but by can cannot could did do does doing down during each few for from
    further had has have having he her here hers herself him himself his how i if in into is it its
    itself just may me might more most must my myself no nor not of off on once only or other our
    ours out over own same shall she should so some such than that the their theirs them themselves
    then there these they this those through to too under until up us very was we were what when
    where which while who whom whose why will with within would you your yours yourself s t d ll m
    re ve don doesn didn isn aren wasn weren hasn haven hadn wouldn couldn shouldn
    그 이 저 것 수 등 및 또 또는 또한 그리고 그러나 하지만 따라서 있 없 않 하 되 할 한
    될 된 합 됩 입 은 는 가 을 를 의 에 에서 로 으로 와 과 도 까지 부터 때 더 안 못 좀
    대 대한 위 위한 통 무엇 뭐 어떻게 어떤 언제 어디 누구 얼마 왜 입니다 합니다 됩니다
    이다 한다 된다 이에요 예요 해요 돼요 이며 이고""".split()  # noqa: SIM905
)

_IDEOGRAPHS = "ぁ-ヿ一-鿿ก-๛"
_WORD = re.compile(
    rf"[가-힣]+|[{_IDEOGRAPHS}]+|\d+(?:[.,]\d+)*|(?:[^\W\d_가-힣{_IDEOGRAPHS}]|[ऀ-ॣ])+"
)
_ASCII_WORD = re.compile(r"[a-z]+|\d+(?:[.,]\d+)*")
_UNSPACED = re.compile(f"[{_IDEOGRAPHS}]")
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def normalise(text: str) -> str:
    """Composed, in lower case, and with full-width and other variant forms folded."""
    return unicodedata.normalize("NFKC", text).lower()


def words(text: str) -> list[str]:
    """The normalised words and numbers in order, stop words included."""
    if text.isascii() and text.isalpha():
        return [text.lower()]
    text = normalise(text)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def terms(text: str) -> list[str]:
    """English stems; pairs of characters for Korean stems and for scripts without spaces."""
    return list(chain.from_iterable(map(word_terms, words(text))))


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that puts no spaces between words."""
    return not word.isascii() and _UNSPACED.match(word) is not None


def _terms(word: str) -> tuple[str, ...]:
    if word in STOP_WORDS:
        return ()
    if word[0].isdigit():
        return (word.replace(",", ""),)
    if is_hangul(word[0]):
        stem = korean_stem(word)
        # Pairs match a compound however it is spaced.
        return () if stem in STOP_WORDS else _pairs(stem)
    if is_unspaced(word):
        return _pairs(word)
    with _stemmer_lock:
        return (_stemmer.stemWord(word),)


# The terms of one of `words`: none for a stop word.
word_terms = WordMemo(_terms).__getitem__


def _pairs(word: str) -> tuple[str, ...]:
    return tuple(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
