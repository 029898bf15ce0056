"""WeasyPrint sets a chart's text one letter at a time from the left, which garbles Arabic, Hebrew and Indic scripts.

For the PDF, such labels are lifted out of the drawing and laid over it as page text, which Pango shapes.
"""

import re
import unicodedata
from html import escape
from xml.etree import ElementTree

from auditkit.report.charts.chart import FONT_SIZE, INK

CHART = r'<svg viewBox="[^"]*" aria-hidden="true">.*?</svg>'
SHIFTS = {"start": "0", "middle": "-50%", "end": "-100%"}


def with_shaped_labels(html: str) -> str:
    return re.sub(CHART, lambda found: _lifted(found[0]), html)


def needs_shaping(text: str) -> bool:
    return any(
        unicodedata.bidirectional(c) in {"R", "AL"} or unicodedata.category(c) in {"Mn", "Mc"} for c in set(text)
    )


def _lifted(svg: str) -> str:
    if not needs_shaping(svg):
        return svg
    root, labels = ElementTree.fromstring(svg), []
    width, height = map(float, root.attrib["viewBox"].split()[2:])
    for label in root.iter("text"):
        if label.text and needs_shaping(label.text):
            steps = dict(re.findall(r"(\w+)\(([^)]*)\)", label.get("transform", "")))
            x, y = map(float, steps.get("translate", f"{label.get('x', 0)} {label.get('y', 0)}").split())
            turn, shift = steps.get("rotate", "0").split()[0], SHIFTS[label.get("text-anchor", "start")]
            style = (
                f"left: {x / width:.2%}; top: {y / height:.2%}; color: {label.get('fill', INK)}; "
                f"font-size: {label.get('font-size', str(FONT_SIZE)).removesuffix('px')}pt; "
                f"transform: rotate({turn}deg) translate({shift}, -.85em)"
            )
            labels.append(f'<span style="{escape(style)}">{escape(label.text)}</span>')
            label.text = ""
    return f'<div class="lifted">{ElementTree.tostring(root, encoding="unicode")}{"".join(labels)}</div>'
