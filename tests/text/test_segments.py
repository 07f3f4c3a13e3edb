import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.text.records import Flag
from ragmeter.text.segments import split_segments
from ragmeter.text.sentences import split_bounded, split_sentences
from tests.support.texts import texts


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Reyes paid $3.75 at 5 p.m. today.", "It was enough!"],
        ["See e.g. Fig. 2 of the U.S. guide.", 'She said "Stop."', "Why?"],
        ["It is free.[1][2]", "It is quick.¹", "Go to example.org now."],
        ["2027. 1. 2. 기준입니다.", "환불은 안 돼요."],
        ["图书馆九点开门。", "周一闭馆。"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@given(texts)
def test_sentences_are_in_order_and_lose_only_white_space(text):
    spans = split_sentences(text)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(
        text.split()
    )


@given(st.sampled_from(["x", "word ", "한글, "]), st.integers(1, 3000))
def test_an_endless_sentence_comes_in_pieces_with_nothing_lost(piece, count):
    text = piece * count
    pieces = [text[start:end] for start, end in split_bounded(text, 0, len(text))]
    assert max(map(len, pieces)) <= 450
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


@given(texts)
def test_segments_are_in_order_and_inside_the_text(text):
    segments = split_segments(text)
    assert all(0 <= each.start < each.end <= len(text) and each.text for each in segments)
    assert all(one.end <= other.start for one, other in pairwise(segments))


@pytest.mark.parametrize(
    "table",
    [
        "| plan | price |\n|---|--:|\n| Solo | $5 |\n| Team | $80 |",
        "plan\tprice\nSolo\t$5\nTeam\t$80",
        "plan,price\nSolo,$5\nTeam,$80",
        "<table><tr><th>plan<th>price<tr><td>Solo<td>$5<tr><td>Team<td>$80</table>",
    ],
)
def test_a_cell_keeps_its_row_and_its_column(table):
    assert [(each.heading, each.text) for each in split_segments(table)] == [
        ("plan Solo", "price: $5"),
        ("plan Team", "price: $80"),
    ]


def test_list_items_stand_under_their_lead_in_without_markup():
    text = "Bring these:\n1. a **passport** [1]\n2. a [form](https://example.org)"
    assert [(each.heading, each.text) for each in split_segments(text)[1:]] == [
        ("Bring these", "a passport"),
        ("Bring these", "a form"),
    ]


_words = st.text("abcdefgh한글é", min_size=2, max_size=8)


@given(st.dictionaries(_words, _words | st.integers(), min_size=1), st.booleans())
def test_json_gives_each_of_its_fields_at_its_offsets(record, is_escaped):
    text = json.dumps(record, ensure_ascii=is_escaped)
    segments = split_segments(text)
    assert [each.text for each in segments] == [f"{key}: {value}" for key, value in record.items()]
    assert (
        json.loads("{" + ",".join(text[each.start : each.end] for each in segments) + "}") == record
    )


def test_json_that_is_cut_off_or_in_pythons_spelling_is_read():
    segments = split_segments("{'giftWrap': False, 'note': None, 'carrier': 'Nordp")
    assert [(each.text, each.flag) for each in segments] == [
        ("gift Wrap: no", Flag.NO),
        ("note: unknown", Flag.UNKNOWN),
        ("carrier: Nordp", None),
    ]
