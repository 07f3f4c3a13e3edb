import csv
import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.formats import json_lists, read_records, write_csv
from ragmeter.formats.cells import read_structure, read_time
from ragmeter.formats.writers import json_line
from ragmeter.models.interaction import Interaction

PIECES = [*"a1 ,;|\t\r\n'\"\\[]{}()=-환🙂\u2028\x85", "nan", "question", "\r\n"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
filled = texts.filter(str.strip)
rows = st.lists(
    st.fixed_dictionaries(
        {"question": filled, "answer": filled, "contexts": st.lists(texts, max_size=3)}
    ),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def assert_holds(path, expected):
    assert list(read_records(path, Interaction)) == [Interaction(**row) for row in expected]


@given(rows, st.sampled_from(["csv", "tsv"]))
def test_what_is_exported_comes_back_and_is_no_formula(folder, rows, suffix):
    path = folder / f"rows.{suffix}"
    write_csv(path, list(rows[0]), rows)
    assert_holds(path, rows)
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = csv.reader(file, delimiter="," if suffix == "csv" else "\t")
        assert not any(cell.startswith(tuple("=+-@\t\r")) for line in cells for cell in line)


@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["", "\ufeff", "Week 1, draft\n\n"]))
def test_a_spreadsheets_separator_title_and_empty_rows_change_nothing(folder, rows, mark, top):
    rows = [row | {name: f"x{row[name]}" for name in ("question", "answer")} for row in rows]
    text = io.StringIO(top, newline="")
    text.seek(len(top))
    writer = csv.writer(text, delimiter=mark)
    writer.writerow(["Question", " ANSWER", "Retrieved Contexts"])
    for row in rows:
        writer.writerows([[row["question"], row["answer"], row["contexts"]], ["", "", ""]])
    (folder / "sheet.csv").write_bytes(text.getvalue().encode())
    assert_holds(folder / "sheet.csv", rows)


@given(rows, st.sampled_from(["json", "jsonl"]), st.sampled_from([None, 1]), st.booleans())
def test_every_layout_of_json_is_read_under_either_suffix(folder, rows, suffix, indent, escaped):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    path = folder / f"rows.{suffix}"
    for document in (rows, columns, {"data": rows}):
        path.write_text(json.dumps(document, indent=indent, ensure_ascii=escaped), "utf-8")
        assert_holds(path, rows)
    path.write_text("".join(map(json_line, rows)), "utf-8")
    assert_holds(path, rows)


@given(rows, st.integers(1, 30), st.sampled_from([None, 1]), st.data())
def test_a_list_is_the_same_wherever_its_chunks_end_and_a_cut_is_found(rows, size, indent, data):
    text = json.dumps([*rows, 12345], indent=indent)

    def items(text):
        return list(json_lists.list_items(text[:1], io.StringIO(text[1:]), "file"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_lists, "CHUNK_CHARACTERS", size)
        assert items(text) == [*rows, 12345]
        cut = text[: data.draw(st.integers(1, len(text) - 1))]
        with pytest.raises(BadInput, match=f"^file, line {cut.count(chr(10)) + 1}: "):
            items(cut)


@given(st.lists(texts, max_size=5) | st.lists(st.fixed_dictionaries({"text": texts}), max_size=3))
def test_a_list_is_read_as_json_python_and_numpy_print_it(items):
    for printed in (json.dumps(items), str(items), str(np.array(items, dtype=object))):
        assert read_structure(printed) == items


@given(st.lists(st.integers(-80, 80).map(lambda eighths: eighths / 8), max_size=40))
def test_a_vector_is_read_as_numpy_prints_it(vector):
    assert read_structure(str(np.array(vector))) == vector


@given(st.dates())
def test_a_date_is_read_right_or_refused(day):
    day = day.replace(year=2000 + day.year % 20 * 4)
    for spelling in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%Y년 %m월 %d일"):
        assert read_time(day.strftime(spelling)).date() == day
    for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"):
        if day.day <= 12 and day.day != day.month:
            with pytest.raises(ValueError, match="day or month first"):
                read_time(day.strftime(spelling))
        else:
            assert read_time(day.strftime(spelling)).date() == day


@given(rows, st.sampled_from(["csv", "json", "jsonl"]), texts, st.data())
def test_a_damaged_file_gives_rows_that_can_be_written_or_a_message(
    folder, rows, suffix, noise, data
):
    path = folder / f"damaged.{suffix}"
    write_csv(path, list(rows[0]), rows)
    whole = {"json": json.dumps(rows), "jsonl": "".join(map(json_line, rows))}
    text = whole.get(suffix) or path.read_text("utf-8")
    at = data.draw(st.integers(0, len(text)))
    path.write_text(text[:at] + noise + text[at + data.draw(st.integers(0, 9)) :], "utf-8")
    bad = []
    with suppress(BadInput):
        for record in read_records(path, Interaction, bad.append):
            assert json.loads(json_line(record.to_json()))["question"].strip()
    assert all(row.place.startswith(str(path)) and row.reason for row in bad)
