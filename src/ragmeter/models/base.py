"""What the record types share."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

MAX_LABEL_LENGTH = 256

Label = Annotated[str, StringConstraints(max_length=MAX_LABEL_LENGTH, pattern=r"^[^\x00]*$")]


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError("the time is out of range") from error


Time = Annotated[datetime, AfterValidator(_in_utc)]


class Record(BaseModel):
    """A record whose field names are the same in JSON, in Python and in its protobuf message."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and any(value is None for value in fields.values()):
            return {name: value for name, value in fields.items() if value is not None}
        return fields

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def describe(error: ValidationError) -> str:
    """Names each invalid field and why. Never quotes a value, which may be a user's text."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]])).replace(
            "Value error, ", ""
        )
        for problem in error.errors()[:5]
    )
