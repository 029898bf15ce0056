"""The base of every block of settings. Each part declares its own, and the spec is assembled from them."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Scalars arrive from YAML as text and are converted by the field's type. Field docstrings become the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
