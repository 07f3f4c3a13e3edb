from ragmeter.settings.base import Section


class LlmSettings(Section):
    """An OpenAI-compatible endpoint. Nothing is sent to one unless it is set."""


class JudgeSettings(Section):
    """The optional LLM judge."""


class ChecksSettings(Section):
    """The team's own checks and rubrics."""


class RunSettings(Section):
    """How `ragmeter run` calls the RAG system."""


class CanarySettings(Section):
    """The scheduled replay of the golden dataset."""
