"""The files beside a Python function that decide its scores. Were they left out of its digest, a waiver would outlive
the model that it was given for."""

import ast
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path, PureWindowsPath

from auditkit.digests import sum_lines
from auditkit.models.files import read_file

MODEL_SUFFIXES = (
    ".bin .bst .cbm .h5 .joblib .json .keras .model .npy .npz .onnx .pickle .pkl .pmml .pt .pth .skops .ubj"
)
PLACES = ("", "*/", "*/*/")


def function_digest(file: Path, source: bytes) -> str:
    """That of the source, or with companions that of the lines that sha256sum prints for it and then for them."""
    if not (others := companions(file, source)):
        return hashlib.sha256(source).hexdigest()
    contents = {other.relative_to(file.parent).as_posix(): read_file(other) for other in others}
    return hashlib.sha256(sum_lines({file.name: source} | contents)).hexdigest()


def companions(file: Path, source: bytes) -> list[Path]:
    """The modules that it imports from its folder, and the model files there that it or they name."""
    found, waiting = {file}, [source]
    while waiting:
        for other in set(_named_in(waiting.pop(), file.parent)) - found:
            found.add(other)
            waiting += [read_file(other)] if other.suffix == ".py" else []
    return sorted(found - {file})


def _named_in(source: bytes, folder: Path) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                for top in filter(None, (name.partition(".")[0] for name in names)):
                    yield from (*folder.glob(f"{top}.py"), *folder.glob(f"{top}/**/*.py"))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from _model_files(PureWindowsPath(node.value), folder)


def _model_files(named: PureWindowsPath, folder: Path) -> Iterator[Path]:
    if (suffix := named.suffix.lower()) in (*MODEL_SUFFIXES.split(), ".txt") and len(named.name) < 256:
        for file in (file for place in PLACES for file in folder.glob(place + escape(named.name)) if file.is_file()):
            # Other text is more often a log that the function writes, and would change the digest with every run.
            if suffix != ".txt" or read_file(file).startswith(b"tree"):
                yield file
