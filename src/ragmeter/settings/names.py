"""The settings' names, so that a misspelt one is an error and never silently a default."""

import logging
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ragmeter.errors import BadInput

log = logging.getLogger(__name__)

_PREFIX = "RAGMETER_"
# The settings file, and what the SDK alone reads.
_OTHER_VARIABLES = ("config", "app", "release")
# What Kubernetes sets for a Service whose name begins with "ragmeter", and what the tests read.
_FOREIGN = re.compile(r"(\w+_)?(service_(host|port\w*)|port_\d+_\w+)=|(\w+_)?port=tcp://|test_")


def section_of(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def dotted_names(model: type[BaseModel]) -> Iterator[str]:
    """Every table and setting, as `kafka` and `kafka.address`."""
    for name, field in model.model_fields.items():
        yield name
        if section := section_of(field):
            yield from (f"{name}.{inner}" for inner in dotted_names(section))


def variable_name(dotted: str) -> str:
    return _PREFIX + dotted.replace(".", "__").upper()


def check_table(model: type[BaseModel], values: Mapping[str, Any], file: str) -> None:
    for name in _unknown_keys(model, values):
        meant = _nearest(name, list(dotted_names(model)))
        raise BadInput(
            f"{file}: `{name}` is no setting" + (f": did you mean `{meant}`?" if meant else "")
        )


def check_variables(model: type[BaseModel], environment: Mapping[str, str]) -> None:
    """A name that resembles no setting may be a deploy script's own, so it only gets a warning."""
    known = [*dotted_names(model), *_OTHER_VARIABLES]
    for variable, value in environment.items():
        rest = variable.lower().removeprefix(_PREFIX.lower())
        if not value or rest == variable.lower() or _FOREIGN.match(f"{rest}={value}"):
            continue
        nested: Any = value
        for part in reversed(rest.split("__")):
            nested = {part: nested}
        if rest in _OTHER_VARIABLES or not any(_unknown_keys(model, nested)):
            continue
        if meant := _nearest(rest.replace("__", "."), known):
            raise BadInput(f"{variable} is no setting: did you mean {variable_name(meant)}?")
        if "__" in rest:
            raise BadInput(f"{variable} is no setting")
        log.warning("%s is no setting, and is ignored", variable)


def _unknown_keys(model: type[BaseModel], values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if name not in model.model_fields:
            yield name
        elif (section := section_of(model.model_fields[name])) and isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _unknown_keys(section, value))


def _nearest(name: str, known: list[str]) -> str | None:
    """A name that is spelt almost the same, or else the same name in another table."""
    name = name.lower()
    own = name.rpartition(".")[2]
    elsewhere = [each for each in known if each.rpartition(".")[2] == own]
    return next(iter(get_close_matches(name, known, 1, 0.75) + elsewhere), None)
