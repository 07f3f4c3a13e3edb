from ragmeter.golden.source import load_samples
from tests.support.samples import make_sample, write_rows


def test_from_import_to_two_versions(cli, settings, tmp_path):
    def dataset(*arguments):
        result = cli("dataset", *arguments, "--format", "jsonl")
        assert result.exit_code == 0, result.stderr
        return result.rows

    first = [
        make_sample("a", reviewer="kim", source_version="2027-01"),
        make_sample("waits", review_status="candidate"),
        make_sample("unsound", reference_answer=None),
    ]
    dataset("import", write_rows(tmp_path / "first.jsonl", first))
    (v1,) = dataset("release")
    assert (v1["name"], v1["status"], v1["samples"]) == ("v1", "released", 1)
    assert (v1["reviewers"], v1["source_version"]) == (["kim"], "2027-01")

    second = [make_sample("a", "Overwritten?"), make_sample("b", review_status="candidate")]
    dataset("import", write_rows(tmp_path / "second.jsonl", second), "--approved-by", "lee")
    assert [row["id"] for row in dataset("split", "--no-models")] == ["a", "b"]
    (v2,) = dataset("release")
    assert v2["reviewers"] == ["kim", "lee"]
    assert dataset("versions") == [v1, v2]
    changes = [(row["id"], row["change"], row["fields"]) for row in dataset("diff", "v1", "latest")]
    assert changes == [("a", "changed", ["split"]), ("b", "added", [])]
    assert dataset("diff", "v2", "v1")[-1]["change"] == "removed"

    assert cli("dataset", "release", "--name", "v1").exit_code == 2
    for name in ("v2.jsonl", "v2.csv"):
        dataset("export", "v2", "-o", tmp_path / name)
        assert load_samples(settings, tmp_path / name).version == v2["content_hash"]


def test_a_release_rests_on_the_newest_source_version_by_its_number(cli, tmp_path):
    samples = [make_sample(version, source_version=version) for version in ("v9", "v10")]
    path = write_rows(tmp_path / "golden.jsonl", samples)
    (release,) = cli("dataset", "release", path, "--format", "jsonl").rows
    assert release["source_version"] == "v10"


def test_a_dataset_with_errors_is_not_released(cli, tmp_path):
    path = write_rows(tmp_path / "golden.jsonl", [make_sample(id, "Why so?") for id in "ab"])
    result = cli("dataset", "release", path)
    assert (result.exit_code, "duplicate_question" in result.stdout) == (1, True)
    assert cli("dataset", "versions", "--format", "jsonl").rows == []


def test_an_import_is_redacted_and_reports_its_bad_rows(cli, tmp_path):
    rows = [make_sample("a", "I am kim@example.org"), make_sample("a"), {"id": "b"}]
    path = write_rows(tmp_path / "golden.jsonl", rows)
    result = cli("dataset", "import", path, "--format", "jsonl")
    (row,) = result.rows
    assert (row["review_status"], "kim@" in row["question"]) == ("candidate", False)
    assert result.exit_code == 2
    assert "an earlier row has this id" in result.stderr
    assert "sample b: the question is empty" in result.stderr
