"""The record of what an audit read, and with what."""

import os
import platform
import sys
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import auditkit
from auditkit.audit.prepare import Prepared
from auditkit.results.manifest import Manifest, Source

LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "xgboost", "lightgbm", "catboost", "onnxruntime", "numba")


def manifest(prepared: Prepared, settings: dict[str, Any]) -> Manifest:
    spec, model = prepared.spec, prepared.study.loaded
    files = {
        "spec": (prepared.document.path.name, prepared.document.digest),
        "model": (spec.model and (spec.model.path or spec.model.callable), model and model.digest),
        "data": (spec.data.path, prepared.samples.digests.get("data")),
        "reference": (spec.data.reference, prepared.samples.digests.get("reference")),
    }
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    return Manifest(
        created=datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0),
        seed=spec.seed,
        inputs={
            role: Source(name=PurePath(name).name, sha256=sha) for role, (name, sha) in files.items() if name and sha
        },
        settings=settings,
        versions={"auditkit": auditkit.__version__, "python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
    )
