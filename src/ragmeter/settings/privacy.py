from ragmeter.settings.base import Section


class PrivacySettings(Section):
    """Redaction."""


class OtlpSettings(Section):
    """How traces become interactions."""
