"""The bound on the embedding model's work."""

from ragmeter.sampling.live import LiveSampler
from ragmeter.settings.golden import SamplerSettings
from ragmeter.store import sampler as sampler_store
from tests.support.samples import QUESTIONS, asked

SETTINGS = SamplerSettings(topics=100, new_questions_per_second=5)


def unrepeated(numbers):
    return [asked(f"Where is order {number}?", id=str(number)) for number in numbers]


def stored(database):
    with database.read() as connection:
        return sampler_store.load_state(connection), sampler_store.load_topics(connection)


def test_new_questions_are_read_in_a_burst_and_then_at_the_rate(database, models):
    sampler = LiveSampler(SETTINGS, database, models.embedding)
    sampler.observe(unrepeated(range(150)), now=0)
    assert stored(database)[0].seen == 100
    sampler.observe(unrepeated(range(150, 300)), now=2)
    assert stored(database)[0].seen == 110


def test_repeated_questions_are_all_counted(database, models):
    sampler = LiveSampler(SETTINGS, database, models.embedding)
    sampler.observe(unrepeated(range(100)), now=0)
    sampler.observe([asked("Where is order 7?") for _ in range(200)], now=0)
    assert stored(database)[0].seen == 300


def test_a_flood_keeps_each_topics_share_and_every_leak(database, models):
    popular = [asked(QUESTIONS[0], id=f"p{number}") for number in range(500)]
    leaks = [
        asked(QUESTIONS[1], id=f"l{n}", interaction={"answer": f"{n}"}, leaks=[{"context_id": "c"}])
        for n in range(20)
    ]
    LiveSampler(SETTINGS, database, models.embedding).observe(
        popular + unrepeated(range(500)) + leaks, now=0
    )
    state, topics = stored(database)
    assert state.seen < 300
    assert 0.4 < max(topic.interactions for topic in topics) / state.seen < 0.6
    assert len(state.leaked.digests) == 20
