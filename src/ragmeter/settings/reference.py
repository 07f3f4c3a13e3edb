"""Writes the settings reference: `python -m ragmeter.settings.reference > docs/settings.md`."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ragmeter.settings import Settings
from ragmeter.settings.names import section_of

_INTRODUCTION = """\
# Settings

<!-- Generated: python -m ragmeter.settings.reference > docs/settings.md -->

Commands and services read `ragmeter.toml` in the current folder, or the file that `RAGMETER_CONFIG`
names. A variable overrides the file. Every setting is optional.

```toml
home = "/var/lib/ragmeter"      # RAGMETER_HOME=/var/lib/ragmeter

[kafka]
address = "kafka-1:9092"        # RAGMETER_KAFKA__ADDRESS=kafka-1:9092

[privacy]
allow = ["help@example.com"]    # RAGMETER_PRIVACY__ALLOW='["help@example.com"]'
```

In a variable's name, two underscores follow each table; in its value, a list or a table is JSON. An
empty variable counts as unset. [The SDK](connecting.md#the-sdk) reads a few variables and no file.

A misspelt name stops the command with exit status 2, and the message gives the nearest setting. A
`RAGMETER_*` variable that resembles none gets a warning. [`ragmeter doctor`](doctor.md) checks the
settings against what they name.
"""
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}


def reference() -> str:
    return _INTRODUCTION + "".join(_tables(Settings, ""))


def _tables(model: type[BaseModel], path: str) -> Iterator[str]:
    heading = f"`[{path}]`\n\n{_one_line(model.__doc__)}" if path else "Top level"
    yield f"\n## {heading}\n\n| Setting | Default | Meaning |\n|---|---|---|\n"
    inner = {}
    for name, field in model.model_fields.items():
        dotted = f"{path}.{name}".lstrip(".")
        if section := section_of(field):
            inner[dotted] = section
            continue
        yield f"| `{name}` | {_default(field)} | {_meaning(field)} |\n"
        if get_origin(field.annotation) is dict:
            entry = get_args(field.annotation)[1]
            if isinstance(entry, type) and issubclass(entry, BaseModel):
                inner[f"{dotted}.NAME"] = entry
    for dotted, section in inner.items():
        yield from _tables(section, dotted)


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", r"\|")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default_factory or field.default is None else _toml(field.default)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        value = table
    return f"`{tomlkit.item(value).as_string()}`"


def _meaning(field: FieldInfo) -> str:
    choices = [
        f"`{choice}`"
        for kind in (field.annotation, *get_args(field.annotation))
        if get_origin(kind) is Literal
        for choice in get_args(kind)
    ]
    bounds = [
        f"{words} {getattr(constraint, name):,}"
        for name, words in _BOUNDS.items()
        for constraint in field.metadata
        if hasattr(constraint, name)
    ]
    allowed = ", ".join(choices + bounds)
    return _one_line(field.description) + (f" Values: {allowed}." if allowed else "")


if __name__ == "__main__":
    print(reference(), end="")
