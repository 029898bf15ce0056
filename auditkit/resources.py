"""The folders that ship with the package."""

from pathlib import Path


def bundled(name: str) -> Path:
    """A wheel holds the folder inside the package, and a checkout holds it alongside."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
