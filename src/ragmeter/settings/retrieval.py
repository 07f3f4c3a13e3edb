from ragmeter.settings.base import Section


class CorpusSettings(Section):
    """The Qdrant collection that questions are replayed against."""
