from ragmeter.settings.base import Section


class DriftSettings(Section):
    """Baselines and alarms."""


class RetentionSettings(Section):
    """How long evaluations are kept."""
