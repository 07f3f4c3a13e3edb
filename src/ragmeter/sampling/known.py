"""The samples that exist already, as the chooser needs them."""

from collections.abc import Sequence
from dataclasses import replace

from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.sampling.choice import Known
from ragmeter.sampling.meaning import Question, Reader
from ragmeter.store import sampler as sampler_store
from ragmeter.store.database import Database
from ragmeter.store.samples import read_samples, revisions


def known_samples(reader: Reader, samples: Sequence[Sample]) -> list[Known]:
    questions = [Question.of(sample, sample.question_type) for sample in samples]
    return [
        Known(
            question, meaning, sample.question_type, sample.review_status != ReviewStatus.REJECTED
        )
        for sample, question, meaning in zip(
            samples, questions, reader.read(questions), strict=True
        )
    ]


class StoredKnown:
    """Follows the store, reading only what changed.

    A proposal counts from the moment it is made, though the console stores it later, and it goes
    on barring its first wording after a reviewer has edited the question.
    """

    def __init__(self, database: Database, reader: Reader) -> None:
        self._database, self._reader = database, reader
        self._samples: dict[tuple[str, int], Known] = {}
        self._proposals: dict[str, Known] = {}

    def current(self) -> list[Known]:
        with self._database.read() as connection:
            stored = revisions(connection)
            changed = [
                name for name, number in stored.items() if (name, number) not in self._samples
            ]
            read = list(read_samples(connection, changed))
            proposals = sampler_store.proposals(connection)
        self._samples = {key: self._samples[key] for key in stored.items() if key in self._samples}
        for each, known in zip(
            read, known_samples(self._reader, [each.sample for each in read]), strict=True
        ):
            self._samples[each.sample.id, each.revision] = known

        new = [each for each in proposals if each.id not in self._proposals]
        meanings = self._reader.read([each.question for each in new])
        for proposal, meaning in zip(new, meanings, strict=True):
            self._proposals[proposal.id] = Known(
                proposal.question, meaning, proposal.question_type, covers=True
            )
        self._proposals = {each.id: self._proposals[each.id] for each in proposals}
        return [
            *self._samples.values(),
            *(
                replace(known, covers=False) if name in stored else known
                for name, known in self._proposals.items()
            ),
        ]
