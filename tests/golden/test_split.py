from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.golden.duplicates import Duplicates
from ragmeter.golden.split import assign
from tests.support.samples import make_sample, write_rows

SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}


def split(samples):
    result = assign(samples, Duplicates(samples, None, 0.8), SHARES)
    return [
        s.model_copy(update={"split": s.split or result.splits.get(at)})
        for at, s in enumerate(samples)
    ]


@pytest.fixture
def run(cli, tmp_path):
    def run(samples, *options):
        path = write_rows(tmp_path / "golden.jsonl", samples)
        result = cli("dataset", "split", path, "--format", "jsonl", *options)
        return {row["id"]: row.get("split") for row in result.rows}, result

    return run


rows = st.tuples(st.integers(0, 40), st.sets(st.integers(0, 40), max_size=2))


@given(st.lists(rows, max_size=30), st.lists(rows, max_size=30))
def test_nothing_is_shared_or_moved_as_the_dataset_grows(first, second):
    samples = [
        make_sample(
            str(n), f"What is rule {asked}?", relevant_documents=[f"d{d}" for d in documents]
        )
        for n, (asked, documents) in enumerate(first + second)
    ]
    before = split(samples[: len(first)])
    assert all(sample.split for sample in before)
    assert split(samples[: len(first)][::-1])[::-1] == before
    after = split(before + samples[len(first) :])
    assert after[: len(first)] == before
    places = {}
    for sample in (each for each in after if each.split):
        for link in (sample.question, *sample.relevant_documents):
            assert places.setdefault(link, sample.split) == sample.split


def test_each_type_is_divided_by_the_shares():
    kinds = ["common"] * 100 + ["rare"] * 10
    samples = [
        make_sample(f"s{n}", None, f"d{n // 2}", question_type=k) for n, k in enumerate(kinds)
    ]
    counts = Counter((sample.question_type, sample.split) for sample in split(samples))
    assert [counts["common", name] for name in SHARES] == [60, 20, 20]
    assert [counts["rare", name] for name in SHARES] == [6, 2, 2]


def test_a_few_samples_of_many_types_still_fill_every_split():
    samples = [make_sample(f"s{n}", question_type=f"type{n}") for n in range(10)]
    assert {sample.split for sample in split(samples)} == SHARES.keys()


def test_a_paraphrase_joins_its_like_and_a_bridge_stays_out(run):
    samples = [
        make_sample("a", "How do I reset my password?", split="validation"),
        make_sample("b", split="test"),
        make_sample("like-a", "I forgot my password, how to reset it?"),
        make_sample("bridge", relevant_documents=["doc-a", "doc-b"]),
    ]
    splits, result = run(samples)
    assert splits == {"a": "validation", "b": "test", "like-a": "validation", "bridge": None}
    assert "bridge stays out: it would link test and validation" in result.stderr


def test_newer_documents_are_held_out(run, tmp_path):
    options = ("--no-models", "--shares", "1,0,0", "--hold-out-after", "2026-12-31")
    dated = [make_sample("a", source_version="2026-03"), make_sample("b", source_version="2027-01")]
    assert run(dated, *options)[0] == {"a": "train", "b": "test"}

    undated = [make_sample("a"), make_sample("b")]
    assert run(undated, *options)[1].exit_code == 2
    dates = write_rows(tmp_path / "dates.jsonl", [{"id": "doc-a", "date": "2027-02-01"}])
    assert run(undated, *options, "--documents", dates)[0] == {"a": "test", "b": "train"}


@pytest.mark.parametrize("shares", ["1,1", "0,0,0", "-1,1,1", "1,nan,1", "a,b,c"])
def test_bad_shares_are_refused(run, shares):
    assert run([make_sample("a")], f"--shares={shares}")[1].exit_code == 2
