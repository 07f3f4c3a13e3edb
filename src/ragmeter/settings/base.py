from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of `ragmeter.toml`. A field's docstring becomes its line in the reference."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
