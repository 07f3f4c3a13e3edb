import asyncio
from datetime import UTC, datetime

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from ragmeter.models.dead_letter import DeadLetter
from ragmeter.streams.cluster import open_admin
from ragmeter.streams.topics import DEAD_LETTERS
from tests.support import export, publish


def test_letters_that_expired_after_a_resend_do_not_pass_for_an_outage(kafka, cli, monkeypatch):
    kafka.kafka.partitions = 1
    export(kafka, monkeypatch)
    letter = DeadLetter(
        topic="feedback", partition=0, offset=0, consumer="c", reason="r", time=datetime.now(UTC)
    )
    publish(kafka, DEAD_LETTERS, [letter])
    assert cli("dead-letters", "--resend").stderr == "Dead letters sent again: 1.\n"
    publish(kafka, DEAD_LETTERS, [letter])

    async def expire():
        async with open_admin(kafka) as admin:
            partition = TopicPartition(DEAD_LETTERS.full_name(kafka), 0)
            await admin.delete_records({partition: RecordsToDelete(before_offset=2)})

    asyncio.run(expire())
    assert cli("dead-letters").stderr == "Dead letters waiting: 0.\n"
