"""The text of a first spec, with its comments."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from auditkit.audit.prepare import Prepared
from auditkit.results.wording import counted, listing

Blocks = dict[str, dict[str, Any]]
"""The spec's `model` and `data`."""
REMARKS = {
    "target": "the outcomes",
    "positive": "the outcome whose probability is audited",
    "reference": "the development sample",
    "id": "the column that identifies a row",
    "score": "the scores that production gave",
}
"""The `data` fields that have a flag of the same name."""


class _Dumper(yaml.SafeDumper):
    """Quotes all but plain words and paths, which also keeps each value on one line."""

    def text(self, value: str) -> yaml.ScalarNode:
        plain = re.fullmatch(r"(\.\./)*[A-Za-z_][\w./-]*", value)
        return self.represent_scalar("tag:yaml.org,2002:str", value, None if plain else '"')


_Dumper.add_representer(str, _Dumper.text)


def inline_yaml(value: Any) -> str:
    dumped = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, allow_unicode=True, width=10**9)
    return dumped.strip()[1:-1]


def spec_lines(blocks: Blocks, prepared: Prepared, schema: str) -> Iterator[str]:
    def noted(setting: str, remark: str) -> str:
        return f"{setting:<38}  # {remark}" if remark else setting

    study = prepared.study
    yield f"# yaml-language-server: $schema=./{schema}"
    yield "# Paths are relative to this file. Every explainer and check that these inputs allow will run."
    yield "title: Model audit"
    for block in sorted(blocks, reverse=True):
        size = counted(len(study.names), "input") if block == "model" else counted(len(study.sample), "row")
        yield noted(f"{block}:", size)
        for name, value in blocks[block].items():
            yield noted(f"  {name}: {inline_yaml(value)}", REMARKS.get(name, ""))
    optional = {"target": "COLUMN", "reference": "FILE", "id": "COLUMN", "score": "COLUMN"}
    for name, kind in optional.items():
        if name not in blocks["data"]:
            yield noted(f"  # {name}: {kind}", REMARKS[name])
    if "model" not in blocks or blocks["model"].keys() & {"callable", "features"} == {"callable"}:
        yield noted(
            "  # ignore: [COLUMN]", f"every other column is an input: {listing([*map(inline_yaml, study.names)], 12)}"
        )
    yield "\n# To add one of these, remove its '# ' and fill in the capitals."
    yield noted("# decision: {decline_above: CUT_OFF}", "or decline_below; the checks on decisions need it")
    yield noted("# protected: {COLUMN: {}}", "the groups that the fair-lending checks compare")
    if study.names:
        yield noted("# features:", "what readers call the inputs")
        yield f"#   {inline_yaml(study.names[0])}: {{label: WORDS, unit: UNIT}}"
