import numpy as np
import pytest
from sklearn import metrics

from ragmeter.experiments.statistics import in_first_half
from ragmeter.settings import load_settings
from ragmeter.store.evaluations import set_label
from tests.experiments.library import saved
from tests.experiments.scripts import evaluation_of


def golden(**fields):
    return [
        {
            "id": f"{split}-{language}-{number}",
            "question": f"{split} {language} {number}",
            "language": language,
            "relevant_chunks": [f"right-{number}"],
            "split": split,
        }
        | fields
        for split in ("train", "validation", "test")
        for language in ("en", "ko")
        for number in range(20)
    ]


def retriever(body):
    """Korean scores lower, as do five English validation answers. A scope removes the noise."""
    split, language, number = body["question"].split()
    assert split != "test"
    right, noise = (0.8, 0.6) if language == "en" else (0.5, 0.3)
    if (split, language) == ("validation", "en") and int(number) < 5:
        right = 0.65
    hits = [{"id": f"right-{number}", "score": right}, {"id": "noise", "score": noise}]
    return hits[:1] if body["scope"] else hits


@pytest.fixture
def cutoffs(cli, serve, tmp_path):
    def call(rows, respond, *options):
        dataset, url = saved(tmp_path / "golden.jsonl", rows), serve(respond).url
        result = cli("calibrate", "retriever", dataset, "--url", url, "--format", "jsonl", *options)
        assert result.exit_code == 0, result.stderr
        return {
            (row["scope_filter"], row["language"], row["chosen_for"]): row for row in result.rows
        }

    return call


def test_a_cutoff_is_chosen_on_one_split_and_measured_on_another(cutoffs):
    rows = cutoffs(golden(scope={"project": "p"}), retriever)
    english = rows[False, "en", "en"]
    assert (english["cutoff"], rows[False, "ko", "ko"]["cutoff"]) == (0.7, 0.4)
    assert english["choosing"]["recall"]["value"] == 1
    recall = english["held_out"]["recall"]
    assert recall["low"] < recall["value"] == 0.75 < recall["high"]
    assert rows[False, "all", "all"]["cutoff"] == 0.4
    assert rows[False, "en", "all"]["held_out"]["precision"]["value"] == 0.5
    assert rows[True, "en", "all"]["held_out"]["precision"]["value"] == 1


def test_a_least_recall_and_distances(cutoffs):
    assert cutoffs(golden(), retriever, "--min-recall", 0.5)[False, "all", "all"]["cutoff"] == 0.7

    def distances(body):
        return [hit | {"score": 1 - hit["score"]} for hit in retriever(body)]

    row = cutoffs(golden(), distances)[False, "en", "en"]
    assert (row["cutoff"], row["is_distance"], row["held_out"]["recall"]["value"]) == (
        0.3,
        True,
        0.75,
    )


@pytest.mark.parametrize(
    ("rows", "respond", "options", "message"),
    [
        (golden()[:12], retriever, [], "too little"),
        (golden(), lambda _: [{"id": "a"}], [], "no similarity score"),
        (golden(), lambda _: (500, {}), [], "HTTP 500"),
        (golden(), retriever, ["--choose-on", "train", "--report-on", "train"], "two different"),
    ],
)
def test_a_cutoff_is_refused_without_grounds(cli, serve, tmp_path, rows, respond, options, message):
    dataset = saved(tmp_path / "golden.jsonl", rows)
    result = cli("calibrate", "retriever", dataset, "--url", serve(respond).url, *options)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def labelled(count=400):
    """A team whose faithful answers score so high that the shipped threshold flags most."""
    draw = np.random.default_rng(0)
    return [
        {
            "id": str(number),
            "group": f"g{number // 4}",
            "label": number % 3 > 0,
            "hallucination_probability": min(draw.normal(0.6 if number % 3 else 0.85, 0.08), 1),
        }
        for number in range(count)
    ]


def test_the_fitted_threshold_is_measured_on_other_groups(cli, tmp_path):
    rows = labelled()
    result = cli("calibrate", "scorer", saved(tmp_path / "l.jsonl", rows), "--format", "jsonl")
    present, fitted = result.rows
    held_out = [row for row in rows if not in_first_half(row["group"])]
    truth = [not row["label"] for row in held_out]
    flags = [row["hallucination_probability"] >= fitted["threshold"] for row in held_out]
    for name, reference in [("kappa", metrics.cohen_kappa_score), ("f1", metrics.f1_score)]:
        assert fitted["held_out"][name]["value"] == pytest.approx(reference(truth, flags))
    assert 0.68 < fitted["threshold"] < 0.78
    assert fitted["scorer_version"] != present["scorer_version"]

    for row in held_out:
        row["label"] = not row["label"]
    result = cli("calibrate", "scorer", saved(tmp_path / "l.jsonl", rows), "--format", "jsonl")
    assert result.rows[1]["threshold"] == fitted["threshold"]
    assert "Keep the threshold" in result.stderr


def test_apply_changes_one_line_of_the_settings(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RAGMETER_CONFIG")
    (tmp_path / "ragmeter.toml").write_text("# ours\n[run]\nconcurrency = 2\n")
    result = cli("calibrate", "scorer", saved(tmp_path / "l.jsonl", labelled()), "--apply")
    assert f"threshold = {load_settings().faithfulness.threshold} to" in result.stdout
    assert (tmp_path / "ragmeter.toml").read_text().startswith("# ours\n[run]\nconcurrency = 2\n")

    monkeypatch.setenv("RAGMETER_FAITHFULNESS__THRESHOLD", "0.3")
    overridden = cli("calibrate", "scorer", tmp_path / "l.jsonl", "--apply")
    assert (overridden.exit_code, "has no effect" in overridden.stderr) == (2, True)


def test_console_labels_and_a_file_of_interactions_are_scored_afresh(cli, settings, tmp_path):
    from ragmeter.store.database import open_database

    fact = "A refund takes 5 days."
    rows = [
        {"id": str(n), "question": "How long?", "contexts": [fact], "faithful": n % 2 == 0}
        | {"answer": "A refund takes 90 days." if n % 2 else fact}
        for n in range(60)
    ]
    with open_database(settings).write() as connection:
        for row in rows:
            stale = {"scorer_version": "old", "hallucination_probability": 0.5}
            set_label(
                connection, evaluation_of(**row).model_copy(update=stale), row["faithful"], "a"
            )
    for source in ([], [saved(tmp_path / "l.jsonl", rows)]):
        result = cli("calibrate", "scorer", *source, "--format", "jsonl")
        assert result.exit_code == 0, result.stderr
        assert result.rows[0]["held_out"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (labelled(12), "too few labels"),
        (
            [{"id": "1", "faithful": True, "hallucination_probability": 0.1}],
            "label: Field required",
        ),
        ([{"question": "Why?", "faithful": "maybe"}], "faithful: Input should be a valid boolean"),
    ],
)
def test_a_threshold_is_refused_without_grounds(cli, tmp_path, rows, message):
    result = cli("calibrate", "scorer", saved(tmp_path / "l.jsonl", rows))
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert "no labels" in cli("calibrate", "scorer").stderr
