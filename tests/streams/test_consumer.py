import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ragmeter.local.services import is_healthy
from ragmeter.local.supervisor import Program, Supervisor
from ragmeter.models.interaction import Interaction
from ragmeter.streams.batches import MAX_FAILURES_IN_A_ROW
from ragmeter.streams.topics import DEAD_LETTERS, FEEDBACK, INTERACTIONS
from tests.support import publish, read_topic, scrape, total, wait_for


@contextmanager
def copier(settings):
    command = [sys.executable, str(Path(__file__).with_name("copier.py"))]
    with Supervisor(settings.make_home()) as supervisor:
        supervisor.start(Program("copier", command, [], partial(is_healthy, settings, "worker")))
        try:
            yield supervisor
        finally:
            print(supervisor.last_words("copier"))


def questions(count, text="Why?", start=0):
    return [Interaction(id=str(number), question=text) for number in range(start, start + count)]


def copied(settings):
    return [each.interaction_id for each in read_topic(settings, FEEDBACK)]


def test_each_record_is_handled_or_dead_lettered_and_a_clean_stop_repeats_none(kafka):
    poison = Interaction(id="p", question="poison from someone@example.org")
    publish(kafka, INTERACTIONS, [*questions(200), poison, b"\xff\xff", *questions(200, start=200)])
    with copier(kafka) as supervisor:
        supervisor.wait_until_healthy()
        wait_for(lambda: total(scrape(kafka, "worker"), "ragmeter_consumed_records_total") == 402)
    assert supervisor.process("copier").returncode == 0
    unreadable, failed = sorted(read_topic(kafka, DEAD_LETTERS), key=lambda it: len(it.value))
    assert unreadable.value == b"\xff\xff"
    assert unreadable.reason == "the bytes are no Interaction message"
    assert INTERACTIONS.decode(failed.value) == poison
    assert failed.reason.startswith("KeyError at copier.py")
    assert "example.org" not in failed.reason + supervisor.log_file("copier").read_text()

    publish(kafka, INTERACTIONS, questions(10, start=400))
    with copier(kafka):
        wait_for(lambda: len(set(copied(kafka))) == 410)
    assert len(copied(kafka)) == 410


def test_a_handler_that_fails_on_everything_ends_the_process_and_commits_nothing(kafka):
    kafka.kafka.partitions = 1
    publish(kafka, INTERACTIONS, questions(2 * MAX_FAILURES_IN_A_ROW, "poison"))
    with copier(kafka) as supervisor:
        assert supervisor.process("copier").wait(120) == 1
    assert "records in a row failed" in supervisor.last_words("copier")
    assert len(read_topic(kafka, DEAD_LETTERS)) < MAX_FAILURES_IN_A_ROW
