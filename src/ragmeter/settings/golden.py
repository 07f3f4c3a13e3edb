from pydantic import Field

from ragmeter.settings.base import Section


class SamplerSettings(Section):
    """Which questions become candidates."""

    daily_budget: int = Field(default=100, ge=0)
    """The most candidates in a UTC day. They are spread over the day."""
    head_start: float = Field(default=0.2, ge=0, le=1)
    """The share of a day's budget that a new sampler may spend early, or an idle one save up."""
    interactions_per_candidate: int = Field(default=20, ge=1)
    """The traffic that earns one candidate of a new sampler's head start."""
    interval_seconds: float = Field(default=10, gt=0)
    """How often the sampler looks for candidates to propose."""
    paraphrase_similarity: float = Field(default=0.75, gt=0.5, lt=1)
    """The similarity from which two questions with the same numbers and names are one topic."""
    topics: int = Field(default=5000, ge=10)
    """How many distinct questions are remembered. The least asked make room for new ones."""
    new_questions_per_second: float = Field(default=30, gt=0)
    """The most questions a second that the embedding model reads, after a burst of `topics`.
    Beyond that, a random share of the traffic is counted."""
    memory_days: float = Field(default=14, gt=0)
    """A question that nobody asks for this long is forgotten, with its text."""


class DatasetSettings(Section):
    """The golden dataset."""

    personas: dict[str, str] = {}
    """Who asks, as name and description. Coverage lists those without a sample."""
    duplicate_similarity: float = Field(default=0.8, gt=0.5, lt=1)
    """The similarity from which `validate`, `split` and `generate` take two questions as one."""
