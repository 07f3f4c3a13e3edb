"""Texts made of the pieces that parsers trip on."""

from hypothesis import strategies as st

_WORDS = """Refunds take not Dr. U.S. e.g. Yes No. than total thirty hundred May noon İ ß ﬁ ½ m² ¹
환불은 없습니다. 한 만 억 원 오후 3시 한 图书馆。 🙂 5 0 1,200 3.75 $ % -4 12:30 2027-01-02 A-204 kg
a@b.org https://example.org/a [1] [PHONE_a1c4e9f2] ** # - 1. | |---| <table> <tr> <td> </table>
{"a": {'b': "c" true null \\u00e9 \\ud83d \\ " [ ] { } , : . ? ! ( )"""
_pieces = st.sampled_from([*_WORDS.split(), *[" "] * 20, *["\n"] * 5, "\t", "\r\n", "\u200b"])
_runs = st.lists(_pieces | st.text(max_size=3), max_size=40).map("".join)
_cells = st.lists(_pieces.filter(lambda piece: not set(piece) & set("|\r\n")), max_size=3)
_rows = st.lists(_cells.map("".join), min_size=3, max_size=3).map(" | ".join)

texts = st.one_of(
    _runs,
    _runs.map('{"key": '.__add__),
    st.lists(_rows, min_size=2, max_size=5).map("\n".join),
)
