"""Other models and local folders, the compiled cache, and what loading must not do."""

import json
import subprocess
import sys

import numpy as np
import pytest

from ragmeter.errors import BadInput
from ragmeter.inference import Models
from ragmeter.settings.models import ModelSettings

WORDS = ["[UNK]", "red", "green", "blue"]
WIDTH = 32
CONFIG = {
    "model_type": "bert",
    "hidden_size": WIDTH,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 20,
    "layer_norm_eps": 1e-12,
    "id2label": {"0": "entailment", "1": "neutral", "2": "contradiction"},
}
PAIRS = [("red green", "blue"), ("blue " * 30, "red")]


def write_model(folder, dtype="F32", seed=0, **changes):
    """A small BERT classifier with random weights, which are exact in each number type."""
    config = CONFIG | changes
    shapes = {
        "embeddings.word_embeddings": (len(WORDS), WIDTH),
        "embeddings.position_embeddings": (20, WIDTH),
        "embeddings.LayerNorm": (WIDTH,),
        "pooler.dense": (WIDTH, WIDTH),
        "classifier": (len(config["id2label"]), WIDTH),
    }
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"] = shapes[f"{layer}.output.dense"] = (WIDTH, WIDTH)
        shapes[f"{layer}.attention.output.LayerNorm"] = (WIDTH,)
        shapes[f"{layer}.output.LayerNorm"] = (WIDTH,)
    rng = np.random.default_rng(seed)
    header, body = {}, b""
    for name, shape in shapes.items():
        for kind, size in (("weight", shape), ("bias", shape[:1])):
            values = rng.integers(-8, 9, size) / 32 + (kind == "weight" and "Norm" in name)
            halves = (values.astype("<f4").view("<u4") >> 16).astype("<u2")
            data = {"F16": values.astype("<f2"), "BF16": halves}.get(dtype, values.astype("<f4"))
            offsets = [len(body), len(body) + data.nbytes]
            header[f"bert.{name}.{kind}"] = {"dtype": dtype, "shape": size, "data_offsets": offsets}
            body += data.tobytes()
    text = json.dumps(header).encode()
    vocabulary = {word: at for at, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    folder.mkdir(exist_ok=True)
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + body)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def load(folder, precision="exact"):
    names = dict.fromkeys(["entailment", "relevance", "embedding"], str(folder))
    return Models(ModelSettings(**names, precision=precision, threads=1))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/ragmeter/compiled"


@pytest.fixture
def folder(tmp_path, cache):
    return tmp_path / "model"


def test_labels_are_found_by_name(folder):
    usual = load(write_model(folder)).entailment.predict(PAIRS)
    turned = {"0": "CONTRADICTION", "1": "Entailment", "2": "neutral"}
    chances = load(write_model(folder, id2label=turned)).entailment.predict(PAIRS)
    assert chances == pytest.approx(usual[:, [1, 2, 0]])


def test_a_model_with_two_labels_never_finds_a_contradiction(folder):
    write_model(folder, id2label={"0": "entailment", "1": "not_entailment"})
    chances = load(folder).entailment.predict(PAIRS)
    assert chances[:, :2].sum(1) == pytest.approx(1)
    assert not chances[:, 2].any()


@pytest.mark.parametrize("dtype", ["F16", "BF16"])
def test_half_precision_weights_are_read(folder, dtype):
    expected = load(write_model(folder)).entailment.predict(PAIRS)
    assert load(write_model(folder, dtype)).entailment.predict(PAIRS) == pytest.approx(expected)


def test_pooling_is_the_models_own_unless_named(folder):
    (write_model(folder) / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    own, first, mean = (
        load(folder).embedder(str(folder), pooling).embed(["red green blue"])
        for pooling in (None, "cls", "mean")
    )
    assert own == pytest.approx(first)
    assert own != pytest.approx(mean, abs=0.01)


def test_new_weights_in_the_same_folder_are_compiled_anew(folder):
    before = load(write_model(folder))
    version, chances = before.fingerprint("entailment"), before.entailment.predict(PAIRS)
    after = load(write_model(folder, seed=1))
    assert after.fingerprint("entailment") != version
    assert after.entailment.predict(PAIRS) != pytest.approx(chances, abs=0.01)


def test_integers_that_stray_are_not_used(folder, monkeypatch):
    monkeypatch.setattr("ragmeter.inference.quantise._LARGEST_WEIGHT", 1)
    chances = load(write_model(folder), "int8").entailment.predict(PAIRS)
    assert chances == pytest.approx(load(folder).entailment.predict(PAIRS))


@pytest.mark.parametrize(
    ("changes", "job", "cause"),
    [
        ({"model_type": "mpnet"}, "embedding", "its type is mpnet"),
        ({"hidden_act": "relu"}, "embedding", "hidden_act is relu"),
        ({"position_embedding_type": "relative_key"}, "embedding", "position_embedding_type"),
        ({"model_type": "deberta-v2"}, "entailment", "relative_attention"),
        ({"id2label": {"0": "positive", "1": "negative"}}, "entailment", "id2label"),
        ({}, "relevance", "one label"),
        ({"num_hidden_layers": 3}, "entailment", "no tensor encoder.layer.2"),
        ({"dtype": "I32"}, "entailment", "not floating point"),
    ],
)
def test_an_unsupported_model_is_refused_with_the_cause(folder, changes, job, cause):
    with pytest.raises(BadInput, match=cause):
        getattr(load(write_model(folder, **changes)), job)


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "list"])
def test_a_damaged_file_is_named(folder, file, damage):
    path = write_model(folder) / file
    contents = {"empty": b"", "cut": path.read_bytes()[:-9], "list": b"[1]"}
    path.unlink()
    if damage in contents:
        path.write_bytes(contents[damage])
    with pytest.raises(BadInput, match=file):
        load(folder).entailment.predict(PAIRS)


def test_a_missing_folder_is_refused(folder):
    with pytest.raises(BadInput, match="neither a folder nor"):
        load(folder).entailment.predict(PAIRS)


def test_processes_that_start_together_share_one_compiled_model(folder, cache):
    program = (
        "from ragmeter.inference import Models; from ragmeter.settings.models import ModelSettings;"
        f"models = Models(ModelSettings(entailment={str(write_model(folder))!r}, threads=1));"
        f"print(models.entailment.predict({PAIRS!r}))"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) for _ in range(2)
    ]
    first, second = (process.communicate()[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert first == second
    assert sorted(path.suffix for path in cache.iterdir()) == ["", ".blob"]


def test_a_cached_model_loads_with_no_network_and_no_telemetry(models):
    expected = models.relevance.score([("why", "because")])[0]
    program = """
import sys
calls = []
watched = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request", "os.fork")
def refuse(event, _):
    if event in watched:
        calls.append(event)
        raise OSError("no network")
sys.addaudithook(refuse)
from ragmeter.inference import Models
from ragmeter.settings.models import ModelSettings
print(Models(ModelSettings(threads=1)).relevance.score([("why", "because")])[0])
assert not calls, calls
assert not [name for name, module in sys.modules.items() if "openvino_telemetry" in name and module]
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(expected, abs=1e-3)
