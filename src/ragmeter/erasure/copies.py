"""How long Kafka keeps its copies, which cannot be deleted one by one."""

import math

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from ragmeter.errors import Unavailable
from ragmeter.settings import Settings
from ragmeter.streams.cluster import (
    open_admin,
)
from ragmeter.streams.topics import TOPICS

_DAY_MS = 86_400_000


async def days_kept(settings: Settings) -> dict[str, float]:
    """The longest life of a record in each topic that exists, which may be infinite.

    It asks the cluster, since an operator may have made or changed the topics.
    """
    async with open_admin(settings) as admin:
        ours = {topic.full_name(settings) for topic in TOPICS}
        existing = ours.intersection(await admin.list_topics())
        replies = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in existing]
        )
    days = {}
    for reply in replies:
        for code, message, _, name, entries in reply.resources:
            if code:
                raise Unavailable(f"Kafka would not describe the topic {name}: {message}")
            days[name] = _days({entry[0]: entry[1] for entry in entries})
    return days


def _days(config: dict[str, str]) -> float:
    retention = int(config["retention.ms"])
    if retention < 0 or "delete" not in config["cleanup.policy"]:
        return math.inf
    # A segment goes when its newest record expires.
    return (retention + int(config["segment.ms"])) / _DAY_MS
