"""Loads samples from a file, a released version or the store."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.formats import BadRow
from ragmeter.golden.content import canonical, content_hash
from ragmeter.golden.files import read_sample_file
from ragmeter.golden.qrels import read_qrels_folder
from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.releases import LATEST, STORE, find_release, release_samples
from ragmeter.store.samples import Filters, all_samples


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    # The path, the version's name, or `store`.
    name: str

    @cached_property
    def version(self) -> str:
        """The content hash. A version and its JSONL export have the same one."""
        return content_hash(map(canonical, self.samples))


def load_samples(
    settings: Settings,
    source: str | Path,
    encoding: str = "utf-8",
    mapping: Sequence[str] | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
    everything: bool = False,
) -> Dataset:
    """`source` is a path, a version's name, `latest` or `store`.

    A file gives all but its rejected samples and the store its approved ones, unless `everything`
    is asked for. Raises BadInput if there is no such source.
    """
    name = str(source)
    stored = None if isinstance(source, Path) else _load_stored(settings, name, everything)
    if stored is not None:
        return stored
    if not Path(source).exists():
        if name == LATEST:
            raise BadInput("no version has been released: run `ragmeter dataset release`")
        raise BadInput(f"{name} is neither a file nor a released version")
    if Path(source).is_dir():
        samples = read_qrels_folder(Path(source), encoding)
    else:
        samples = read_sample_file(Path(source), on_bad, encoding, mapping)
    return Dataset(
        [each for each in samples if everything or each.review_status != ReviewStatus.REJECTED],
        name,
    )


def _load_stored(settings: Settings, name: str, everything: bool) -> Dataset | None:
    if not settings.has_database:
        return Dataset([], STORE) if name == STORE else None
    with closing(open_database(settings)) as database, database.read() as connection:
        if name == STORE:
            filters = Filters(status=None if everything else ReviewStatus.APPROVED)
            return Dataset([each.sample for each in all_samples(connection, filters)], STORE)
        release = find_release(connection, name)
        return Dataset(release_samples(connection, release), release.name) if release else None
