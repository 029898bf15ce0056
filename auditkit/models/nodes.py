"""Libraries follow a tree's indices without checking them, so a damaged file could crash or hang the process."""

from typing import Any

import numpy as np

from auditkit.models.refusals import require


def require_tree(children: Any, features: Any, node_count: int, feature_count: int) -> None:
    """`children` and `features` are those of the splits. With no way into the root and one at most into any other
    node, every walk from the root ends."""
    require(node_count > 0, "a tree is empty")
    if len(features):
        require(children.min() > 0 and children.max() < node_count, "a tree points to a node that it does not have")
        require(np.bincount(children.astype(np.intp)).max() == 1, "a tree's branches meet")
        require(features.min() >= 0 and features.max() < feature_count, "a tree splits on an input that it lacks")
