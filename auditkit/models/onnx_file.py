"""ONNX files, run by ONNX Runtime."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.arrays import slices
from auditkit.data.table import Input, Level, Table
from auditkit.models.fitted import ROUNDING, Fitted, Output
from auditkit.models.inputs import input_names, require_numbers, require_width, texts
from auditkit.models.options import ModelOptions
from auditkit.models.refusals import LABELS_ONLY, extra, parsing, refusal, require_inputs, require_one_output

_DTYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(int64)": "int64",
    "tensor(int32)": "int32",
    "tensor(bool)": "bool",
    "tensor(string)": "object",
}
_PREPARE = "Give the rows as production prepares them."
_SCORES = ("tensor(float)", "tensor(double)", "seq(map(")


@dataclass(frozen=True)
class _Port:
    """One of the graph's inputs, which takes one or more of the table's columns."""

    name: str
    dtype: str
    columns: range
    flat: bool
    row_by_row: bool


def from_onnx(data: bytes, options: ModelOptions) -> Fitted:
    onnx, runtime = extra("onnx", "onnx"), extra("onnxruntime", "onnx")
    with parsing("ONNX model"):
        proto = onnx.load_from_string(data)
        if any(map(onnx.external_data_helper.uses_external_data, _parts(proto, onnx.TensorProto))):
            raise refusal("The ONNX model keeps weights in other files.", "Save it as one file.")
        settings = runtime.SessionOptions()
        # With more threads, the trees of a forest are added up in an order that depends on the machine.
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        session = runtime.InferenceSession(data, settings, providers=["CPUExecutionProvider"], enable_fallback=False)
        ports = _ports(session.get_inputs(), options)
        chosen, has_label = _score_output(session.get_outputs())
        stored = _stored_classes(onnx, proto) if has_label or chosen.type.startswith("seq") else ()

    def run(feeds: dict[str, Any]) -> Any:
        try:
            result = session.run([chosen.name], feeds)[0]
        except Exception as error:
            if "Unknown Category" in str(error):
                raise refusal("The model's encoder refuses a category that it never saw.", _PREPARE) from error
            raise
        if isinstance(result, list):
            return np.array([[row[label] for label in stored] for row in result])
        return result.reshape(len(result), -1)

    count = ports[-1].columns.stop
    own_names = count == len(ports) and not options.features
    names = input_names([port.name for port in ports] if own_names else None, count, options)
    output, classes = _meaning(_trial(run, ports), stored, has_label, options)

    def scores(table: Table) -> Any:
        require_width(table, count)
        feeds = {port.name: _tensor(table, port, options) for port in ports}
        step = 1 if any(port.row_by_row for port in ports) else len(table)
        batches = ({name: cells[rows] for name, cells in feeds.items()} for rows in slices(len(table), step))
        return np.concatenate([run(batch) for batch in batches])

    dtypes = [port.dtype for port in ports for _ in port.columns]
    facts = {"Audited file": "the ONNX export, whose scores can differ from those of the model that it came from"}
    if "object" in dtypes:
        facts["Unseen categories"] = "left to the ONNX graph, and not counted"
    if whole := [name for name, dtype in zip(names or (), dtypes, strict=False) if dtype.startswith("int")]:
        facts["Rounded to whole numbers"] = ", ".join(whole)
    if options.missing_category is not None:
        facts["Missing categories"] = f"passed as '{options.missing_category}'"
    inputs = (Input(name, "category" if dtypes[j] == "object" else "number") for j, name in enumerate(names or ()))
    return Fitted(
        "ONNX model",
        tuple(inputs) or None,
        scores,
        output,
        classes,
        used=("missing_category",),
        vouched=False,
        facts=facts,
    )


def _parts(message: Any, kind: type) -> Iterator[Any]:
    """Every message of one kind, at any depth."""
    if isinstance(message, kind):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part, kind)


def _ports(inputs: list[Any], options: ModelOptions) -> list[_Port]:
    ports: list[_Port] = []
    for given in inputs:
        if given.type not in _DTYPES or len(given.shape) not in (1, 2):
            raise refusal(f"The ONNX input '{given.name}' is not a table's column.", "Give a function as 'callable'.")
        width = given.shape[1] if len(given.shape) == 2 else 1
        if not isinstance(width, int):
            if len(inputs) > 1 or not options.features:
                raise refusal("The model does not say how many inputs it takes.", "List them in order.", "features")
            width = len(options.features)
        start = ports[-1].columns.stop if ports else 0
        require_inputs(start + width)
        columns = range(start, start + width)
        ports.append(_Port(given.name, _DTYPES[given.type], columns, len(given.shape) == 1, given.shape[0] == 1))
    if options.features and len(ports) > 1 and sorted(options.features) == sorted(port.name for port in ports):
        input_names([port.name for port in ports], len(ports), options)  # Refuses the same names in another order.
    return ports


def _score_output(outputs: list[Any]) -> tuple[Any, bool]:
    """A classifier's first output is its label, so choose by type and name. Also say whether there is a label."""
    numeric = [output for output in outputs if output.type.startswith(_SCORES)]
    if not numeric:
        raise refusal(LABELS_ONLY, "Export it with its probabilities.")
    candidates = [output for output in numeric if "prob" in output.name.lower()] or numeric
    require_one_output(len(candidates))
    return candidates[0], len(numeric) < len(outputs)


def _stored_classes(onnx: Any, proto: Any) -> tuple[Level, ...]:
    """The constant that holds the labels, or else those of the last step that lists any."""
    found = [onnx.numpy_helper.to_array(t).ravel().tolist() for t in proto.graph.initializer if t.name == "classes"]
    for attribute in (a for node in reversed(proto.graph.node) for a in node.attribute):
        if attribute.name.startswith("classlabels_"):
            found.append([*(label.decode() for label in attribute.strings), *attribute.ints])
    return tuple(next(filter(None, found), ()))


def _trial(run: Callable[[dict[str, Any]], Any], ports: list[_Port]) -> Any:
    """The scores of a few made-up rows, or None if the graph refuses them, as a strict encoder does."""

    def filled(port: _Port, number: float) -> Any:
        shape = (1,) if port.flat else (1, len(port.columns))
        return np.full(shape, "" if port.dtype == "object" else number).astype(port.dtype)

    try:
        rows = np.concatenate([run({p.name: filled(p, number) for p in ports}) for number in (0.37, 3.1, 410.0)])
    except Exception:
        return None
    return rows if np.isfinite(rows).all() else None


def _meaning(
    trial: Any, stored: tuple[Level, ...], has_label: bool, options: ModelOptions
) -> tuple[Output | None, tuple[Level, ...]]:
    """A graph does not say what its numbers are, and some call a decision score "probabilities"."""
    classes = stored or tuple(options.classes or ())
    width = None if trial is None else trial.shape[1]
    if has_label and not classes:
        raise refusal("The classifier's labels cannot be found.", "List them in the model's order.", "classes")
    if not classes:
        if width not in (None, 1):
            raise refusal(f"The model gives {width} numbers a row.", "If they are classes, list them.", "classes")
        return None, ()
    if width not in (None, len(classes)) and (width, len(classes)) != (1, 2):
        raise refusal(f"The model gives {width} numbers a row for {len(classes)} classes.", "Export it again.")
    if options.output:
        return "probability" if options.output == "probability" else "decision", classes
    in_range = trial is None or (np.abs(trial - 0.5) < 0.5 + ROUNDING).all()
    shares = in_range and (width in (None, 1) or np.allclose(trial.sum(axis=1), 1, atol=1e-4))
    return "probability" if shares else "decision", classes


def _tensor(table: Table, port: _Port, options: ModelOptions) -> Any:
    if port.dtype == "object":
        cells = np.column_stack([np.asarray(texts(table, j, options.missing_category), object) for j in port.columns])
    else:
        require_numbers(table, port.columns)
        cells = table.values[:, port.columns.start : port.columns.stop]
        if not port.dtype.startswith("float"):
            if not np.isfinite(cells).all():
                raise refusal(f"The ONNX input '{port.name}' cannot be missing.", "Fill it in as production does.")
            cells = np.rint(cells)
    return np.ascontiguousarray(cells[:, 0] if port.flat else cells, dtype=port.dtype)
