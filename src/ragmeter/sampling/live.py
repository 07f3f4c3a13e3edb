"""The sampler over live traffic. Each call commits whole or not at all, and is safe to repeat."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Feedback, FeedbackKind
from ragmeter.models.sample import Sample
from ragmeter.sampling.choice import choose
from ragmeter.sampling.draft import draft_candidate
from ragmeter.sampling.known import StoredKnown
from ragmeter.sampling.meaning import Embedder, Reader
from ragmeter.sampling.throttle import Throttle
from ragmeter.sampling.topics import Topics, is_worth_counting
from ragmeter.settings.golden import SamplerSettings
from ragmeter.store import sampler as store
from ragmeter.store.database import Database
from ragmeter.store.sampler import Sighting, State, sighting_key
from ragmeter.store.tombstones import load_tombstones

# Gives the chosen examples their `full` tier, where they lack it and it can be had.
Complete = Callable[[list[Evaluation]], list[Evaluation]]
# Gives the drafts their documents and versions, where there is a corpus.
Place = Callable[[list[Sample]], list[Sample]]


class LiveSampler:
    """Not thread-safe. A call that overlaps an erasure raises Unavailable: repeat it."""

    def __init__(
        self,
        settings: SamplerSettings,
        database: Database,
        embedder: Embedder,
        complete: Complete = list,
        place: Place = list,
    ) -> None:
        self._settings, self._database = settings, database
        self._complete, self._place = complete, place
        self._reader = Reader(embedder)
        self._throttle = Throttle(settings, self._reader)
        self._known = StoredKnown(database, self._reader)
        self._memory: tuple[State, Topics] | None = None
        # The revision at which there was nothing left to propose.
        self._exhausted_at = -1
        self.topic_count = 0

    def observe(self, evaluations: Sequence[Evaluation], now: float) -> None:
        offered: dict[int, Evaluation] = {}
        for each in filter(is_worth_counting, evaluations):
            offered.setdefault(sighting_key(each.app, each.id), each)
        with self._current() as (state, topics):
            with self._database.read() as connection:
                tombstones = load_tombstones(connection)
                earlier = store.load_sightings(connection, list(offered))
            new: dict[int, Sighting] = {}
            for key, evaluation in offered.items():
                sighting, asked = earlier.get(key) or Sighting(), evaluation.interaction
                if asked and sighting.topic is None:
                    sighting.tenant, sighting.user = asked.tenant, asked.user
                    if not tombstones.cover(asked.user, asked.tenant, asked.time):
                        new[key] = sighting
                        state.leaked.note(evaluation)
            if not new:
                return
            admitted = self._throttle.admit({key: offered[key] for key in new}, now)
            new = {key: sighting for key, sighting in new.items() if key in admitted}
            topic_ids = topics.observe([offered[key] for key in new], now)
            for sighting, topic in zip(new.values(), topic_ids, strict=True):
                sighting.topic = topic
                topics.complain([topic] if sighting.complained else [])
            state.seen, state.position = topics.seen, state.position + len(new)
            state.pace = state.pace.advanced(self._settings, state.seen, now)
            with self._database.write() as connection:
                store.save(connection, state, topics.take_changes())
                store.save_sightings(connection, new, state.position)

    def note_feedback(self, feedback: Sequence[Feedback]) -> None:
        """A complaint counts once for an interaction, whether it comes before or after it."""
        keys = {
            sighting_key(each.app, each.interaction_id)
            for each in feedback
            if each.kind is not FeedbackKind.THUMBS_UP
        }
        if not keys:
            return
        with self._current() as (state, topics):
            with self._database.read() as connection:
                earlier = store.load_sightings(connection, list(keys))
            topics.complain(
                each.topic for each in earlier.values() if each.topic and not each.complained
            )
            early = {key: Sighting(complained=True) for key in keys - earlier.keys()}
            state.position += len(early)
            with self._database.write() as connection:
                store.save(connection, state, topics.take_changes())
                store.mark_complaints(connection, earlier.keys())
                store.save_sightings(connection, early, state.position)

    def propose(self, now: float) -> list[Sample]:
        """Puts the candidates that are due into the outbox, and returns the whole outbox."""
        with self._current() as (state, topics):
            topics.forget_stale(now)
            pace = state.pace.advanced(self._settings, state.seen, now)
            due = pace.available(self._settings) if state.revision != self._exhausted_at else 0
            choices = choose(topics, self._known.current(), due) if due else []
            with self._database.read() as connection:
                examples = [store.load_example(connection, choice.topic) for choice in choices]
            examples = self._complete(examples) if examples else []
            candidates = [
                draft_candidate(state.leaked.removed_from(example), choice.selection)
                for example, choice in zip(examples, choices, strict=True)
            ]
            candidates = self._place(candidates) if candidates else []
            if choices or topics.changes.dropped:
                pace.spend(len(choices))
                state.pace = pace
                with self._database.write() as connection:
                    store.save(connection, state, topics.take_changes())
                    for choice, candidate in zip(choices, candidates, strict=True):
                        store.add_proposal(connection, choice.topic, candidate)
            if len(choices) < due:
                self._exhausted_at = state.revision
        with self._database.read() as connection:
            return store.unsent_candidates(connection)

    def mark_sent(self, candidates: Sequence[Sample]) -> None:
        with self._database.write() as connection:
            store.mark_sent(connection, candidates)

    @contextmanager
    def _current(self) -> Iterator[tuple[State, Topics]]:
        """Memory as the store has it. If the block fails, the next call reads the store again."""
        memory, self._memory = self._memory, None
        with self._database.read() as connection:
            state = store.load_state(connection)
            if memory and memory[0].revision != state.revision:
                memory = None
            saved = [] if memory else store.load_topics(connection)
        memory = memory or (state, Topics(self._settings, self._reader, saved, state.seen))
        yield memory
        self._memory, self.topic_count = memory, len(memory[1].topics)
