from pydantic import Field

from ragmeter.settings.base import Section


class FaithfulnessSettings(Section):
    """The verdict on an answer's claims."""

    threshold: float = Field(default=0.4, gt=0, lt=1)
    """An answer is unfaithful from this `hallucination_probability` up. `ragmeter calibrate` fits
    it to your own labels. Changing it changes the scorer's version, and so starts new baselines."""
