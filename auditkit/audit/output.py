"""Files are written whole or not at all, and only over an earlier audit's."""

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from auditkit.errors import InputError, Problem

SUMS = "SHA256SUMS"
NAMES = ("report.html", "report.pdf", "results.json", SUMS)


def check_destination(folder: Path) -> None:
    """Refuse, before any computing, a place that cannot be written or where someone's own file would be lost."""

    def refuse(cause: str) -> InputError:
        return InputError(Problem(cause, "Choose another folder with --out.", str(folder)))

    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise refuse(f"'{existing.name}' is a file, and not a folder.")
    if not os.access(existing, os.W_OK):
        raise refuse("The folder cannot be written to.")
    for name in NAMES:
        if (folder / name).is_dir() or ((folder / name).exists() and not _holds_audit(folder)):
            raise refuse(f"It holds a '{name}' that is not part of an earlier audit, and would be overwritten.")


def write_whole(folder: Path, files: Mapping[str, bytes]) -> tuple[Path, ...]:
    """Stage every file, then swap them in. Whatever goes wrong, the earlier files are put back."""
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(files.items()))
    contents = {**files, SUMS: sums.encode()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".auditkit-", dir=folder) as scratch:
        staged = {name: Path(scratch, f"new-{i}") for i, name in enumerate(contents)}
        for name, content in contents.items():
            staged[name].write_bytes(content)
        # A report in a format that this run does not write would otherwise pass for one of its own.
        replaced = [
            name for name in dict.fromkeys([*contents, *_untouched_outputs(folder)]) if (folder / name).exists()
        ]
        moves = [(folder / name, Path(scratch, f"old-{i}")) for i, name in enumerate(replaced)]
        moves += [(source, folder / name) for name, source in staged.items()]
        begun = []
        try:
            for source, target in moves:
                begun.append((source, target))
                target.parent.mkdir(exist_ok=True)
                source.replace(target)
        except BaseException:
            for source, target in reversed(begun):
                if not source.exists():
                    target.replace(source)
            raise
    return tuple(folder / name for name in contents)


def _holds_audit(folder: Path) -> bool:
    results = folder / "results.json"
    return results.is_file() and b'"auditkit"' in results.read_bytes()


def _untouched_outputs(folder: Path) -> list[str]:
    """The files that the last audit wrote here and nobody has changed since."""
    listed = (folder / SUMS).read_text(errors="replace") if (folder / SUMS).is_file() else ""
    return [
        name
        for digest, name in re.findall(r"^(\w{64})  (.+)$", listed, re.MULTILINE)
        if name in NAMES
        and (folder / name).is_file()
        and hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    ]
