"""Which samples of a dataset a run may use."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.experiments.rows import require_unique_ids
from ragmeter.golden.content import canonical, content_hash
from ragmeter.golden.source import load_samples
from ragmeter.models.sample import Sample
from ragmeter.retrieval.beir import is_beir, read_samples
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.runs import SplitUse, record_test_use

TEST = "test"
VALIDATION = "validation"
_VERSION_LENGTH = 16


@dataclass(frozen=True)
class Selection:
    samples: list[Sample]
    version: str
    # How many samples of the test split were not asked for, and so left out.
    held_back: int = 0


def split_of(sample: Sample) -> str:
    return (sample.split or "").strip().lower()


def select_samples(
    settings: Settings,
    source: str,
    splits: Sequence[str] = (),
    encoding: str = "utf-8",
    mapping: Sequence[str] | None = None,
) -> Selection:
    """The named splits, or else all but the test split. A bad sample is an error."""
    wanted = list(dict.fromkeys(name.strip().lower() for name in splits))
    if is_beir(Path(source)):
        selection = _beir_samples(Path(source), wanted)
    else:
        dataset = load_samples(settings, source, encoding=encoding, mapping=mapping)
        selection = _in_splits(dataset.samples, dataset.version, wanted)
    if not selection.samples:
        hint = " outside its test split, which is used only with --split test"
        raise BadInput(f"{source} has no samples{hint if selection.held_back else ''}")
    require_unique_ids([sample.id for sample in selection.samples], source)
    for sample in selection.samples:
        if not sample.question.strip():
            raise BadInput(f"{source}: the sample {sample.id!r} has no question")
    return selection


def _in_splits(samples: Sequence[Sample], version: str, wanted: Sequence[str]) -> Selection:
    present = {split_of(sample) for sample in samples}
    for name in wanted:
        if name not in present:
            known = ", ".join(sorted(present - {""})) or "none; make them with `dataset split`"
            raise BadInput(f"no sample is in the split {name!r}. The splits are: {known}")
    chosen = [
        sample
        for sample in samples
        if (split_of(sample) in wanted if wanted else split_of(sample) != TEST)
    ]
    return Selection(chosen, version[:_VERSION_LENGTH], 0 if wanted else len(samples) - len(chosen))


def _beir_samples(folder: Path, wanted: Sequence[str]) -> Selection:
    """Most BEIR sets have a test split alone, so to name such a folder is to ask for it."""
    present = [path.stem for path in (folder / "qrels").glob("*.tsv")]
    usual = [name for name in ("dev", VALIDATION, "train") if name in present]
    samples = [
        sample.model_copy(update={"split": name})
        for name in wanted or usual[:1] or [TEST]
        for sample in read_samples(folder, name)
    ]
    return Selection(samples, content_hash(map(canonical, samples))[:_VERSION_LENGTH])


def note_test_use(settings: Settings, samples: Sequence[Sample], system: str) -> list[SplitUse]:
    """Records it if any sample is of the test split, and returns all of those samples' uses."""
    fingerprints = {
        hashlib.sha256(f"{sample.id}\n{sample.question}".encode()).hexdigest()[:12]
        for sample in samples
        if split_of(sample) == TEST
    }
    if not fingerprints:
        return []
    with closing(open_database(settings)) as database, database.write() as connection:
        return record_test_use(connection, fingerprints, system)
