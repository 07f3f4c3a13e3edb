from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from ragmeter.models.base import Label
from ragmeter.settings.base import Section

Example = Annotated[str, StringConstraints(pattern=r"\w")]


class ScoringSettings(Section):
    """Question types and the scores other than faithfulness."""

    question_types: dict[Label, Annotated[list[Example], Field(min_length=1)]] = {}
    """Your own question types, each with example questions in the languages that users write."""
    example_similarity: float = Field(default=0.45, gt=0, le=1)
    """How close a question must come to a type's examples, from 0 to 1, to get that type."""

    @field_validator("question_types")
    @classmethod
    def _names_are_free(cls, types: dict[str, list[str]]) -> dict[str, list[str]]:
        if "all" in types or "" in types:
            raise ValueError("a type needs a name, and `all` stands for a whole app")
        return types
