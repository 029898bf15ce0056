"""The spec's `model` block."""

from typing import Literal, Self

from pydantic import model_validator

from auditkit.options import Options


class ModelOptions(Options):
    path: str | None = None
    """The model's file."""
    callable: str | None = None
    """`file.py:function`, which takes a DataFrame and returns one number a row. Needs `--allow-code`."""
    features: list[str] | None = None
    """The inputs in the model's order, where the model stores no names."""
    classes: list[str] | None = None
    """The outcome labels in the model's order, where the model stores none."""
    output: Literal["probability", "value"] | None = None
    """What the model's number is, where the model does not say."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.callable is None):
            raise ValueError("Give either 'path' or 'callable'.")
        return self
