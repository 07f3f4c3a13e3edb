from ragmeter.settings.base import Section


class FaithfulnessSettings(Section):
    """The verdict on an answer's claims."""
