from ragmeter.settings.base import Section


class SamplerSettings(Section):
    """Which questions become candidates."""


class DatasetSettings(Section):
    """The golden dataset."""
