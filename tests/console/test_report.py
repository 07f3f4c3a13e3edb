import re

import pytest
from playwright.sync_api import expect

from ragmeter.errors import BadInput
from ragmeter.models.evaluation import Evaluation
from ragmeter.reports import report, write_report
from tests.support.evaluations import INVENTED, hostile_evaluation, make_evaluation


def written(evaluations, settings, folder):
    write_report(iter(evaluations), folder / "report.html", settings)
    text = (folder / "report.html").read_text("utf-8")
    targets = re.findall(r' id="([^"]+)"', text)
    assert len(targets) == len(set(targets))
    assert set(re.findall(r' (?:href|src)="([^"]*)"', text)) <= {"#", *(f"#{t}" for t in targets)}
    return text


def test_the_report_leads_from_an_alarm_to_a_marked_claim(page, settings, tmp_path, regression):
    written(regression, settings, tmp_path)
    assert not settings.home.exists()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1:visible")).to_have_text("default")
    page.locator("a.notice:visible", has_text="Faithfulness fell: comparison").click()
    expect(page.locator("tr:visible", has_text="acme")).to_contain_text("Stands out")
    page.locator(".answers a:visible").first.click()
    expect(page.locator(".answer mark.contradicted:visible")).to_have_text(INVENTED)
    expect(page.locator("h1:visible")).to_have_count(1)


def test_rows_without_ids_or_times_all_count(settings, tmp_path):
    bare = Evaluation(question_type="comparison", status="scored", faithful=False)
    text = written([bare, bare, bare.model_copy(update={"faithful": True})], settings, tmp_path)
    assert "33.3%" in text and "3 of 3" in text and "need a time on every row" in text


def test_an_empty_report_says_so(settings, tmp_path):
    assert "There are no evaluations." in written([], settings, tmp_path)


def test_a_long_report_keeps_the_worst_answers(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_ANSWERS", 5)
    rows = [make_evaluation(f"q{n}", faithful=n != 40) for n in range(50)]
    text = written(rows, settings, tmp_path)
    assert "5 of 50" in text and text.count('id="answer-') == 5 and "order q40?" in text


def test_users_text_stays_text(settings, tmp_path):
    text = written(map(hostile_evaluation, range(150)), settings, tmp_path)
    assert 'id="alarm-1"' in text and "&lt;hostile" in text
    assert "<hostile" not in text and "'onload" not in text and "<script" not in text


def test_a_path_that_cannot_be_written_is_found_before_any_row_is_read(settings, tmp_path):
    (tmp_path / "file").touch()
    rows = iter([None])
    with pytest.raises(BadInput, match="cannot write"):
        write_report(rows, tmp_path / "file" / "report.html", settings)
    assert list(rows) == [None]
