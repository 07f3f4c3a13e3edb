import unicodedata

import pytest
from hypothesis import given

from ragmeter.text.language import detect_language
from ragmeter.text.terms import terms
from tests.support.texts import texts


@pytest.mark.parametrize(
    "forms",
    [
        ["return", "Returns", "the returned", "ｒｅｔｕｒｎ"],
        ["반품", "반품은", "반품할", "반품됩니다", "반품에서는"],
        ["한도", "한도는"],
        ["1,200", "1200"],
    ],
)
def test_forms_of_a_word_have_the_same_terms(forms):
    assert terms(forms[0])
    assert [terms(each) for each in forms] == [terms(forms[0])] * len(forms)


def test_a_korean_compound_matches_however_it_is_spaced():
    assert set(terms("배송 기간")) <= set(terms("배송기간은"))


@given(texts)
def test_decomposition_changes_neither_terms_nor_language(text):
    decomposed = unicodedata.normalize("NFD", text)
    assert terms(decomposed) == terms(text)
    assert detect_language(decomposed) == detect_language(text)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("How do I reset my password?", "en"),
        ("Kubernetes ingress 설정 방법", "ko"),
        ("What is the meaning of 반품 in this form?", "en"),
        ("¿Cómo se puede cambiar la clave?", "es"),
        ("図書館は休みです", "ja"),
        ("图书馆几点开门", "zh"),
        ("12:30 🙂", "und"),
    ],
)
def test_the_language_is_found(text, language):
    assert detect_language(text) == language
