"""Audit a model: explanations, tests of whether to trust them, and a report to sign."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditkit.api import partial_dependence, permutation_importance, shap_interactions, shap_values
    from auditkit.audit.run import run
    from auditkit.errors import InputError
    from auditkit.models.load import load_model

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "load_model",
    "partial_dependence",
    "permutation_importance",
    "run",
    "shap_interactions",
    "shap_values",
]

_HOMES = {"InputError": "errors", "load_model": "models.load", "run": "audit.run"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `auditkit --help` does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'auditkit' has no attribute '{name}'")
    return getattr(import_module(f"auditkit.{_HOMES.get(name, 'api')}"), name)
