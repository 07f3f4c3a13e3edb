"""Replaces personal data with keyed placeholders, and user ids with pseudonyms."""

from ragmeter.privacy.key import open_redactor, require_same_key
from ragmeter.privacy.matches import PLACEHOLDER, Match, has_placeholder
from ragmeter.privacy.redactor import Redactor

__all__ = [
    "PLACEHOLDER",
    "Match",
    "Redactor",
    "has_placeholder",
    "open_redactor",
    "require_same_key",
]
