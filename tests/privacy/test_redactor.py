import json
import re

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.models.interaction import Interaction
from ragmeter.privacy import PLACEHOLDER, Redactor, has_placeholder
from ragmeter.settings.privacy import PrivacySettings


def make(key="k" * 16, **options):
    return Redactor(key, PrivacySettings(**options))


redactor = make()

PERSONAL = {
    "EMAIL": ["kim.minsu+rag@mail.example.co.kr", "o'neil@example.com", "josé@example.org"],
    "PHONE": [
        "010-1234-5678", "01012345678", "010 1234 5678", "010.1234.5678", "011-123-4567",
        "+82 10-1234-5678", "+821012345678", "02-123-4567", "(031) 123-4567",
        "070-1234-5678", "0505-123-4567", "０１０－１２３４－５６７８", "010–1234–5678",
        "(415) 555-0132", "415-555-0132", "415.555.0132", "415 555 0132", "1-800-555-0199",
        "+1 (415) 555-0132", "+14155550132", "+44 20 7946 0958", "020 7946 0958", "07700 900123",
        "+33 1 23 45 67 89", "+49 151 23456789", "+91 98765 43210", "+86 138 0013 8000",
    ],
    "CARD": [
        "4111 1111 1111 1111", "4111-1111-1111-1111", "5555555555554444", "3782 822463 10005",
        "378282246310005",
    ],
    "RRN": ["900101-1234567", "900101 - 2234567", "9001011234568", "900101-1******"],
    # Joined here so that no secret scanner takes this file for a leak.
    "API_KEY": [
        "sk-" + "proj-a1B2c3D4e5F6g7H8i9J0k1L2", "AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + "a1B2" * 9,
        "xoxb" + "-1234567890-abcdefABCDEF", "AIza" + "Sy-a1B2c" * 4 + "abc",
        "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIB" * 16 + "\nab==\n"
        + "-----END RSA PRIVATE KEY-----",
    ],
}  # fmt: skip
VALUES = [(kind, value) for kind, values in PERSONAL.items() for value in values]
FRAMES = [
    "{}",
    "It is {}.",
    "제 것은 {}입니다",
    "여기는{}으로요",
    "({})",
    '{{"a": "x\\n{}"}}',
    "1. {}, 2",
]

HARMLESS = [
    "$1,234,567.89", "1,250,000원", "1250000원", "휴대폰은 1250000000원입니다", "₩12500000",
    "The phone costs 1250000", "2027-01-02", "01-02-2027 09:30", "02.01.2027 10 items", "20270102",
    "2027-01-02T09:30:00+09:00", "2027년 1월 2일", "1999-2004", "2019 2020 2021 2022",
    "order 415-555-0132", "Order #4111111111111111", "order number is 4111-1111-1111-1111",
    "주문번호는 270102-1234567입니다", "주문번호 2027010212345678", "운송장 번호 6012-3456-7890",
    "ORD-010-1234-5678", "112-1234567-1234567", "사업자등록번호 123-45-67890", "1234567890",
    '{"id": 5555555555554444}', "550e8400-e29b-41d4-a716-446655440000", "1801021234567",
    "ISBN 978-0-306-40615-7", "0-306-40615-2", "192.168.100.1000", "v10.200.3000", "02134-1234",
    "3.4111111111111111", "+37.7749295", "100 200 300 4000 500", "react@18.2.0", "logo@2x.png",
    "@channel", "sk-telecom-roaming-plans-2027", "api_key=YOUR_API_KEY_GOES_HERE", "1588-1234",
    "a94a8fe5ccb19ba61c4c0873d391e987982fbbd3", "https://example.com/help/4155550132/refunds",
    "task-a1B2c3D4e5F6g7H8i9J0", "call id 4155550132", "1234 5678 9012 3456",
]  # fmt: skip


@pytest.mark.parametrize(("kind", "value"), VALUES)
def test_a_personal_value_is_replaced_whole_and_nothing_beside_it(kind, value):
    placeholder = redactor.text(value)
    assert re.fullmatch(rf"\[{kind}_[0-9a-f]{{8}}\]", placeholder)
    for frame in FRAMES:
        assert redactor.text(frame.format(value)) == frame.format(placeholder)


@pytest.mark.parametrize("text", HARMLESS)
def test_prices_dates_and_ids_stay(text):
    for frame in FRAMES:
        assert redactor.text(frame.format(text)) == frame.format(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("call me at 4155550132 or 4155550133", "call me at _ or _"),
        ("Phone: 555-0132", "Phone: _"),
        ("Washington301-555-0132, A415-555-0132", "Washington_, A415-555-0132"),
        ("T.02)123-4567", "T._"),
        ("charge the order to 4111111111111111", "charge the order to _"),
        ("Cancel my order. 415-555-0132", "Cancel my order. _"),
        ("prepaid 4111111111111111", "prepaid _"),
        ("전화번호는 0212345678이에요", "전화번호는 _이에요"),
        ("0212345678로 연락 주세요", "_로 연락 주세요"),
        ("카드번호 1234-5678-9012-3456으로 결제", "카드번호 _으로 결제"),
        ("주민번호9001011234567", "주민번호_"),
        ("4111 1111 1111 1111 12/29 123", "_ 12/29 123"),
        ("+1 415 555 0132 24 hours a day", "_ 24 hours a day"),
        ("010-1234-5678 010-8765-4321", "_ _"),
        ("Authorization: Bearer a1B2c3D4e5F6g7H8i9.", "Authorization: Bearer _."),
        ("API 키는 a1B2c3D4e5F6g7H8i9입니다", "API 키는 _입니다"),
        ("https://x.test/?email=kim%40example.com&a=1", "https://x.test/?email=_&a=1"),
        (json.dumps("번호010-1234-5678"), json.dumps("번호_")),
    ],
)
def test_the_words_around_a_value_decide(text, expected):
    assert PLACEHOLDER.sub("_", redactor.text(text)) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        ["010-1234-5678", "01012345678", "+82 10 1234 5678", "+82 (0)10-1234-5678"],
        ["(415) 555-0132", "+1 415 555 0132", "1-415-555-0132"],
        ["020 7946 0958", "+44 20 7946 0958"],
        ["Kim@Example.com", "kim@example.com"],
        ["4111-1111-1111-1111", "4111111111111111"],
    ],
)
def test_one_value_has_one_placeholder_however_it_is_written(spellings):
    assert len({redactor.text(spelling) for spelling in spellings}) == 1


def test_another_value_or_key_gives_another_placeholder():
    assert redactor.text("010-1234-5678") != redactor.text("010-1234-5679")
    assert redactor.text("010-1234-5678") != make("j" * 16).text("010-1234-5678")
    assert redactor.pseudonym("u-9") != make("j" * 16).pseudonym("u-9")


def test_every_text_of_an_interaction_is_redacted_and_its_labels_stay():
    mail = "kim@example.com"
    labels = {"id": "010-1234-5678", "tenant": mail, "scope": {"owner": mail}}
    original = Interaction(
        **labels,
        user="u-9",
        question=mail,
        answer=mail,
        reference_answer=mail,
        retrieval_query=mail,
        history=[{"role": "user", "content": mail}],
        contexts=[{"id": "c", "text": mail}],
        metadata={
            mail: {"to": [mail]},
            "phone": 4155550132,
            "order_id": "415-555-0199",
            "user": "u-9",
        },
    )
    redacted = redactor.interaction(original)
    fields = redacted.to_json()
    assert {name: fields.pop(name) for name in labels} == labels
    assert not re.search("kim@|u-9|4155550132", json.dumps(fields))
    assert redacted.metadata["order_id"] == "415-555-0199"
    assert redacted.user == redactor.pseudonym("u-9")
    assert redactor.interaction(redacted) == redacted
    assert original.contexts[0].text == mail


def test_a_number_known_from_one_field_goes_from_the_others():
    redacted = redactor.interaction(
        Interaction(question="q", answer="Try 4155550132", contexts=["Try (415) 555-0132"])
    )
    assert has_placeholder(redacted.answer)
    assert redacted.answer == redacted.contexts[0].text


def test_public_contacts_can_be_allowed():
    lenient = make(allow=["+82 2 123 4567", "Help@example.com", "@support.example.com"])
    public = "02-123-4567, help@example.com, anyone@support.example.com"
    assert lenient.text(public) == public
    assert len(lenient.find("02-123-4568, kim@example.com")) == 2


def test_own_patterns():
    own = make(patterns={"employee": r"\bE\d{6}\b", "pin": r"PIN (?P<value>\w{4,})"})
    redacted = own.text("사번은E123456이고 PIN 9912")
    assert re.fullmatch(r"사번은\[EMPLOYEE_\w{8}\]이고 PIN \[PIN_\w{8}\]", redacted)
    assert own.text(redacted) == redacted
    assert make(patterns={"slow": r"(a+)+$"}).find("a" * 5000 + "!") == []
    with pytest.raises(BadInput, match=r"privacy\.patterns\.broken"):
        make(patterns={"broken": "("})


@hypothesis_settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([value for _, value in VALUES] + HARMLESS), max_size=6),
    st.sampled_from(["; ", "\n", "이고 "]),
)
def test_no_value_survives_in_company_and_a_second_pass_changes_nothing(parts, gap):
    redacted = redactor.text(gap.join(parts))
    assert redactor.text(redacted) == redacted
    assert len(PLACEHOLDER.findall(redacted)) >= sum(part not in HARMLESS for part in parts)


@hypothesis_settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789 -+().@a가\\n_*\ud800", max_size=80) | st.text())
def test_matches_are_ordered_and_inside_any_text(text):
    edges = [edge for match in redactor.find(text) for edge in (match.start, match.end)]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
