"""The one redactor that the logger, replay and the file commands share."""

import hashlib
import re
from collections.abc import Callable, Sequence

import re2

from ragmeter.errors import BadInput
from ragmeter.models.interaction import Interaction
from ragmeter.privacy.api_keys import find_api_keys, find_private_keys
from ragmeter.privacy.emails import find_emails
from ragmeter.privacy.matches import Match, overwrite, plain_form
from ragmeter.privacy.numbers import find_numbers
from ragmeter.settings.privacy import PrivacySettings

Detector = Callable[[str], list[Match]]

_PSEUDONYM = re.compile(r"\[USER_[0-9a-f]{20}\]")


class Redactor:
    """Thread-safe. Takes time in proportion to the text, and leaves placeholders as they are."""

    def __init__(self, key: str, settings: PrivacySettings) -> None:
        self._key = hashlib.sha256(key.encode()).digest()
        own = [_detector(name, pattern) for name, pattern in settings.patterns.items()]
        self._detectors = [find_private_keys, find_emails, *own, find_api_keys, find_numbers]
        self._allowed = {entry.lower() for entry in settings.allow} | {
            match.value for entry in settings.allow for match in self._detect(entry)
        }

    @property
    def fingerprint(self) -> str:
        """Tells keys apart without giving them away."""
        return self._digest("fingerprint", "", 8)

    def pseudonym(self, user_id: str) -> str:
        """The name under which a user is stored. A pseudonym stays as it is."""
        if _PSEUDONYM.fullmatch(user_id):
            return user_id
        return f"[USER_{self._digest('user', user_id, 10)}]"

    def find(self, text: str) -> list[Match]:
        """What `text` would replace, in order."""
        return self._find_together([text], [""])[0]

    def text(self, text: str) -> str:
        return self.texts([text])[0]

    def texts(self, texts: Sequence[str], labels: Sequence[str] = ()) -> list[str]:
        """Redacts the texts of one record: what one shows to be personal goes from them all.

        `labels` are the field names of the first texts. They count as the words before them.
        """
        labels = [*labels, *[""] * (len(texts) - len(labels))]
        return [
            overwrite(text, ((match, self._placeholder(match)) for match in matches))
            if matches
            else text
            for text, matches in zip(texts, self._find_together(texts, labels), strict=True)
        ]

    def interaction(self, interaction: Interaction) -> Interaction:
        """A redacted copy. Ids, labels, tenant and scope stay."""
        metadata, user = interaction.metadata, interaction.user
        pseudonym = self.pseudonym(user) if user else None
        named = {
            name: text
            for name in ("question", "answer", "reference_answer", "retrieval_query")
            if (text := getattr(interaction, name))
        }
        before = [
            *(
                pseudonym if pseudonym and value == user and "user" in key.lower() else value
                for key, value in metadata.items()
            ),
            *metadata,
            *named.values(),
            *(turn.content for turn in interaction.history),
            *(context.text for context in interaction.contexts),
        ]
        after = iter(self.texts(before, list(metadata)))
        values = [next(after) for _ in metadata]
        changes = {
            "user": pseudonym,
            "metadata": {next(after): value for value in values},
            **{name: next(after) for name in named},
            "history": [
                turn
                if (text := next(after)) is turn.content
                else turn.model_copy(update={"content": text})
                for turn in interaction.history
            ],
            "contexts": [
                context
                if (text := next(after)) is context.text
                else context.model_copy(update={"text": text})
                for context in interaction.contexts
            ],
        }
        return interaction.model_copy(update=changes)

    def _find_together(self, texts: Sequence[str], labels: Sequence[str]) -> list[list[Match]]:
        found = [self._detect(text, label) for text, label in zip(texts, labels, strict=True)]
        if not any(found):
            return found
        personal = {
            (match.kind, match.value)
            for matches in found
            for match in matches
            if match.sure and not self._is_allowed(match)
        }
        return [
            _without_overlaps([match for match in matches if (match.kind, match.value) in personal])
            for matches in found
        ]

    def _detect(self, text: str, label: str = "") -> list[Match]:
        lead = f"{label}: " if label else ""
        plain = plain_form(lead + text)
        found: list[Match] = []
        for detect in self._detectors:
            if matches := detect(plain):
                found += matches
                # Later detectors see what they would see in the redacted text.
                plain = overwrite(plain, ((m, "\0" * (m.end - m.start)) for m in matches if m.sure))
        if not lead:
            return found
        return [
            match._replace(start=max(0, match.start - len(lead)), end=match.end - len(lead))
            for match in found
            if match.end > len(lead)
        ]

    def _is_allowed(self, match: Match) -> bool:
        return match.value.lower() in self._allowed or (
            match.kind == "EMAIL" and f"@{match.value.rpartition('@')[2]}" in self._allowed
        )

    def _placeholder(self, match: Match) -> str:
        return f"[{match.kind}_{self._digest(match.kind, match.value, 4)}]"

    def _digest(self, kind: str, value: str, size: int) -> str:
        message = f"{kind}\0{value}".encode(errors="replace")
        return hashlib.blake2s(message, key=self._key, digest_size=size).hexdigest()


def _without_overlaps(matches: list[Match]) -> list[Match]:
    kept: list[Match] = []
    for match in sorted(matches):
        if not kept or match.start >= kept[-1].end:
            kept.append(match)
    return kept


def _detector(name: str, pattern: str) -> Detector:
    """RE2 does not backtrack, so no text can make a user's pattern stall the logger."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise BadInput(f"privacy.patterns.{name} is no RE2 expression: {reason}") from None
    group = compiled.groupindex.get("value", 0)

    def detect(text: str) -> list[Match]:
        # RE2 reads UTF-8, which has no lone surrogates.
        return [
            Match(found.start(group), found.end(group), name.upper(), found[group])
            for found in compiled.finditer(text.encode(errors="replace").decode())
            if found[group] and "\0" not in found[group]
        ]

    return detect
