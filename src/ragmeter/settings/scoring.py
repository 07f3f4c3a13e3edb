from ragmeter.settings.base import Section


class ScoringSettings(Section):
    """Question types and the scores other than faithfulness."""
