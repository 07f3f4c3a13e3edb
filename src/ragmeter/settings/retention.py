from pydantic import Field

from ragmeter.settings.base import Section


class RetentionSettings(Section):
    """How long evaluations are kept for the console."""

    days: float = Field(default=30, gt=0, le=36500)
    """An evaluation, with its texts, is deleted this long after it was stored."""
    max_megabytes: float = Field(default=4096, gt=0)
    """Past this size the oldest evaluations are deleted early, from the tier that takes most."""
    id_days: float = Field(default=14, gt=0, le=36500)
    """How long a deleted evaluation is still known as counted. Keep it above Kafka's retention."""
