import pytest

from ragmeter.scoring.faithfulness.claims import find_statements


def claims(answer, question="What is the policy?"):
    return [each.text for each in find_statements(question, answer)[0]]


@pytest.mark.parametrize(
    ("answer", "claimed"),
    [
        ("Glad to help, the sauna is closed today.", "the sauna is closed today."),
        ("I can't find that, but parking costs $12.", "parking costs $12."),
        ("According to the documents, parking is free [2].", "parking is free."),
        ("Parking is free [faq-3].\n\nSources:\n- Visitor guide", "Parking is free."),
        ("Call us on [PHONE_a1c4e9f2].", "Call us on [PHONE_a1c4e9f2]."),
        ("The room has 20 m² of floor.", "The room has 20 m2 of floor."),
        ("문서에는 없지만, 주차는 무료입니다.", "주차는 무료입니다."),
    ],
)
def test_only_what_is_asserted_is_a_claim(answer, claimed):
    assert claims(answer) == [claimed]


@pytest.mark.parametrize(
    ("question", "reply", "statement", "is_denial"),
    [
        ("Can gift cards be refunded?", "Of course.", "Gift cards can be refunded.", False),
        ("Is the pool heated?", "Certainly not.", "The pool is heated.", True),
        ("상품권도 환불되나요?", "안 됩니다.", "상품권도 환불됩니다.", True),
    ],
)
def test_a_bare_yes_or_no_claims_its_question(question, reply, statement, is_denial):
    ((found,), _) = find_statements(question, reply)
    assert (found.text, found.is_denial) == (statement, is_denial)


@pytest.mark.parametrize(
    ("question", "reply"),
    [("Can you help me?", "Yes!"), ("Summarise this", "Sure."), ("고마워요", "네!")],
)
def test_taking_up_a_request_claims_nothing(question, reply):
    assert find_statements(question, reply) == ([], False)


@pytest.mark.parametrize(
    ("question", "reply", "in_full"),
    [
        ("Who pays the fee?", "The seller", "The seller pays the fee."),
        ("What is the fee?", "$12", "The fee is $12."),
        ("배송비는 얼마인가요?", "3천 원", "배송비는 3천 원."),
    ],
)
def test_a_fragment_is_completed_by_its_question(question, reply, in_full):
    ((found,), _) = find_statements(question, reply)
    assert found.in_full == in_full


@pytest.mark.parametrize(
    ("question", "answer", "verdict"),
    [
        ("Is parking free?", "Yes. It costs $4.", ("Parking is free.", False)),
        ("Is valet parking free?", "Hi! No, it costs $4.", ("Valet parking is free.", True)),
        ("요금이 더 나오나요?", "네, 요금은 같습니다.", ("요금이 더 나옵니다.", False)),
        ("Is parking free?", "Sure! It costs $4.", None),
        ("Is parking free?", "Yes, but only on Sundays.", None),
        ("Isn't parking free?", "No. It costs $4.", None),
        ("Is it $4 or $5?", "Yes. It costs $4.", None),
        ("요금이 얼마인가요?", "네, 요금은 4천 원입니다.", None),
        ("주차는 무료인가요?", "네, 고객님. 주차는 유료입니다.", None),
    ],
)
def test_only_a_plain_yes_or_no_before_a_claim_is_a_verdict(question, answer, verdict):
    ((found,), _) = find_statements(question, answer)
    assert (found.verdict and (found.verdict.text, found.verdict.is_denial)) == verdict
