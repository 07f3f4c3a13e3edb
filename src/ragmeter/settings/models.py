from typing import Literal

from pydantic import Field

from ragmeter.settings.base import Section


class ModelSettings(Section):
    """The neural models: each a Hugging Face name or a local folder."""

    entailment: str = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    """Checks claims against their evidence."""
    relevance: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """Reads a question with a passage or an answer."""
    embedding: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """Groups questions by meaning, and embeds ragmeter's own index."""
    precision: Literal["fast", "int8", "exact"] = "fast"
    """`fast` uses 8-bit integers on x86, and bf16 where the processor has it; `int8` never uses
    bf16; `exact` is 32-bit floating point throughout."""
    threads: int = Field(default=0, ge=0)
    """Threads for inference; 0 uses every core."""
