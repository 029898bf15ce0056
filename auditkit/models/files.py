"""Reading a model's file, and letting the code that it needs be found beside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auditkit.errors import suggest
from auditkit.models.refusals import refusal, require_size

_folders: list[Path] = []


def read_file(file: Path) -> bytes:
    try:
        if not file.is_file():
            others = [
                other.name for other in file.parent.glob("*") if other.stem == file.stem or other.suffix == file.suffix
            ]
            raise refusal("There is no such file.", suggest(file.name, others) or "Check the path.")
        require_size(file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise refusal(f"The file cannot be read: {error.strerror}.") from error


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """The folder's modules come first while a model loads. Then they come last, for imports made on a call, so that a
    stray `numba.py` cannot stand in for a library."""
    folder = folder.absolute()
    _forget_namesakes(folder)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
        if str(folder) not in sys.path or folder in _folders:
            _folders[:] = [folder, *(other for other in _folders if other != folder)]
            added = list(map(str, _folders))
            sys.path[:] = [*(entry for entry in sys.path if entry not in added), *added]


def _forget_namesakes(folder: Path) -> None:
    """Two models audited in one process may each have a `helpers.py`. The second must not get the first one's."""
    earlier = set(_folders) - {folder}
    for top in {entry.stem for entry in folder.glob("*")} & sys.modules.keys() if earlier else ():
        module = sys.modules[top]
        places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
        if earlier & {Path(place).parent for place in places}:
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
