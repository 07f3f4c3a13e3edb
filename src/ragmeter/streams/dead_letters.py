"""Reads the dead letters, and sends them again."""

from collections.abc import Callable
from contextlib import closing, suppress

from ragmeter.errors import BadInput
from ragmeter.models.dead_letter import DeadLetter
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.tombstones import Tombstones, load_tombstones
from ragmeter.streams.cluster import check_access, open_reader, read_to_end
from ragmeter.streams.publisher import Publisher
from ragmeter.streams.topics import DEAD_LETTERS, EVALUATIONS, INTERACTIONS, TOPICS

# Its commits mark the letters that were sent again.
_GROUP = "resend"
_TOPICS = {topic.name: topic for topic in TOPICS}


async def visit_waiting(
    settings: Settings, visit: Callable[[DeadLetter], object], resend: bool
) -> None:
    """Visits each letter that was not sent again yet, and with `resend` puts it on its topic.

    Every consumer of that topic gets it, and those that had handled it know it by its id.
    """
    await check_access(settings)
    with closing(open_database(settings)) as database, database.read() as connection:
        erased = load_tombstones(connection)
    async with open_reader(settings, _GROUP) as reader, Publisher(settings) as publisher:
        async for value in read_to_end(reader, DEAD_LETTERS.full_name(settings)):
            letter = DEAD_LETTERS.decode(value)
            if _is_erased(letter, erased):
                continue
            if resend:
                await publisher.publish_bytes(_TOPICS[letter.topic], [(letter.key, letter.value)])
            visit(letter)
        if resend:
            await reader.commit()


def _is_erased(letter: DeadLetter, erased: Tombstones) -> bool:
    asked = None
    with suppress(BadInput):
        if letter.topic == INTERACTIONS.name:
            asked = INTERACTIONS.decode(letter.value)
        elif letter.topic == EVALUATIONS.name:
            asked = EVALUATIONS.decode(letter.value).interaction
    return asked is not None and erased.cover(asked.user, asked.tenant, asked.time)
