import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.text.quantities import are_equal, find_quantities
from tests.support.texts import texts


def restates(claimed, stated):
    ones, others = find_quantities(claimed), find_quantities(stated)
    assert ones
    return all(any(are_equal(one, other) for other in others) for one in ones)


@pytest.mark.parametrize(
    ("claimed", "stated"),
    [
        ("forty-eight hours", "2 days"),
        ("one hundred and five", "105"),
        ("$1.2M", "1,200,000 dollars"),
        ("about 300 km", "296 km"),
        ("1.5 kg", "1500 g"),
        ("7 pm", "19:00"),
        ("오후 3시 반", "3:30 p.m."),
        ("March 5, 2027", "2027-03-05"),
        ("1조 2천억 원", "1.2조 원"),
        ("이만 오천 원", "25,000원"),
        ("이틀", "48시간"),
        ("A204", "A-204"),
    ],
)
def test_two_spellings_of_a_quantity_are_equal(claimed, stated):
    assert restates(claimed, stated)


@pytest.mark.parametrize(
    ("claimed", "stated"),
    [
        ("48 days", "48 hours"),
        ("23 lb", "23 kg"),
        ("$5", "€5"),
        ("300 km", "296 km"),
        ("7 am", "19:00"),
        ("It is -4 °C", "It is 4 °C"),
        ("April 5, 2027", "2027-03-05"),
        ("420만 원", "420억 원"),
    ],
)
def test_different_quantities_differ(claimed, stated):
    assert not restates(claimed, stated)


@given(st.integers(0, 10**14))
def test_a_number_is_read_with_or_without_separators(number):
    assert [each.number for each in find_quantities(f"{number:,} or {number}")] == [number] * 2


@given(st.integers(0, 9999), st.integers(1, 9999), st.integers(0, 9999), st.sampled_from(["", " "]))
def test_korean_groups_of_four_digits_are_one_number(high, middle, low, gap):
    groups = [
        f"{count}{unit}" for count, unit in ((high, "억"), (middle, "만"), (low, "")) if count
    ]
    (amount,) = find_quantities(gap.join(groups) + "원")
    assert (amount.number, amount.kind) == (high * 10**8 + middle * 10**4 + low, "won")


@given(texts)
def test_quantities_are_in_order_and_each_equals_itself(text):
    text = unicodedata.normalize("NFKC", text)
    found = find_quantities(text)
    assert all(0 <= each.start <= each.end <= len(text) for each in found)
    assert all(one.start <= other.start for one, other in pairwise(found))
    assert all(are_equal(each, each) for each in found)
