"""What other tools call ragmeter's fields."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ragmeter.errors import BadInput

# Ragas, old and new, and DeepEval. Earlier names win when a file has several.
ALIASES = {
    "question": ("user_input", "input", "query"),
    "answer": ("response", "actual_output"),
    "contexts": ("retrieved_contexts", "retrieval_context", "context"),
    "reference_answer": ("reference", "ground_truth", "ground_truths", "expected_output"),
    "time": ("timestamp",),
    "id": ("_id",),
}
# A line of a spreadsheet that has one of these is its header, and not a title above it.
HEADER_NAMES = frozenset(
    {*ALIASES, *(alias for aliases in ALIASES.values() for alias in aliases)}
    | {"question_type", "status", "faithful", "text", "label", "score", "query_id"}
)


@lru_cache(maxsize=4096)
def plain_name(column: str) -> str:
    """`question_type` for "Question Type", "questionType" and "QUESTION-TYPE"."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", column.strip()).lower()


def parse_mapping(pairs: Sequence[str] | None) -> dict[str, str]:
    """Each field's column, from pairs such as `question=Prompt`."""
    mapping = {}
    for pair in pairs or ():
        field, _, column = map(plain_name, pair.partition("="))
        if not field or not column:
            raise BadInput(f"--map takes FIELD=COLUMN, such as question=prompt, and not {pair!r}")
        mapping[field] = column
    return mapping
