from ragmeter.settings.base import Section


class DriftSettings(Section):
    """Baselines and alarms."""
