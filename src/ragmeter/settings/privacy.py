from typing import Annotated

from pydantic import Field, SecretStr, StringConstraints

from ragmeter.settings.base import Section

PatternName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z_]{0,31}$")]


class PrivacySettings(Section):
    """Redaction."""

    key: SecretStr | None = Field(default=None, min_length=16)
    """Keys placeholders and pseudonyms. Unset, one is made and kept in `home/privacy.key`."""
    patterns: dict[PatternName, str] = {}
    """More to replace, as a placeholder's name and an RE2 expression."""
    allow: list[str] = []
    """Public contacts to leave as they are; `@example.com` allows a whole domain."""


class OtlpSettings(Section):
    """How traces become interactions. The first attribute of a list that a trace has is used."""

    app_attributes: list[str] = ["ragmeter.app", "service.name"]
    """Span or resource attributes that hold the app."""
    release_attributes: list[str] = ["ragmeter.release", "service.version"]
    """Those that hold the release."""
    tenant_attributes: list[str] = ["ragmeter.tenant", "tenant.id", "metadata.tenant"]
    """Those that hold the tenant. `metadata.NAME` reads the chain's metadata."""
    user_attributes: list[str] = ["ragmeter.user", "user.id", "enduser.id", "metadata.user_id"]
    """Those that hold the user."""
    settle_seconds: float = Field(default=10, ge=0)
    """How long a trace that has its root and an answer waits for further spans."""
    timeout_seconds: float = Field(default=120, gt=0)
    """How long any other trace waits after its latest span."""
