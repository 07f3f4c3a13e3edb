"""The demo's corpus."""

import tomllib
from importlib.resources import files
from typing import Any

from ragmeter.models.replay import Chunk

LANGUAGES = ("en", "ko")


def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


_CONTENT = read_data("help_centre.toml")
# Each plan's name, by language.
PLANS: dict[str, dict[str, str]] = _CONTENT["plans"]


def chunk_id(language: str, *names: str) -> str:
    return "/".join([language, *names])


def chunks(last_year: bool = False) -> dict[str, Chunk]:
    """By id. Last year's have the same ids, and other figures for the plans."""
    found = []
    for language in LANGUAGES:
        for name, article in _CONTENT["articles"].items():
            page = chunk_id(language, name)
            found.append(Chunk(id=page, document_id=page, **article[language]))
        for name, feature in _CONTENT["features"].items():
            figures = feature["last_year" if last_year else "figures"]
            found += [
                Chunk(
                    id=chunk_id(language, plan, name),
                    document_id=chunk_id(language, plan),
                    title=names[language],
                    text=feature[language].format(plan=names[language], figure=figure),
                )
                for (plan, names), figure in zip(PLANS.items(), figures, strict=True)
            ]
    return {chunk.id: chunk for chunk in found}
