"""Make the file names in a config relative to the file that they are written in."""

import re
from pathlib import Path

from simstudy.config.document import PROSE, Node, is_labelled
from simstudy.config.layers import SHORTHANDS

_BLOCKS = [block for block, key in SHORTHANDS.items() if key == "file"]
_FILE_SETTINGS = {*_BLOCKS, *(f"{block}.file" for block in _BLOCKS)}
_CODE = re.compile(r"(.+\.py):([\w.]+)")


def anchored(node: Node, folder: Path, setting: str = "") -> Node:
    """Put `folder` in front of each file name in the tree.

    This is done before layers are merged, since each may come from another folder.

    `setting` is the node's dotted path. A column may be called `data` or `file` too.
    """
    value = node.value
    if isinstance(value, dict):
        within = "" if setting in ("", "grid") else f"{setting}."  # a grid's keys are paths
        value = {
            name: _labels_anchored(child, folder)
            if setting == "grid" and is_labelled(name, child)
            else anchored(child, folder, within + name.casefold())
            for name, child in value.items()
        }
    elif isinstance(value, list):
        value = [anchored(child, folder, setting) for child in value]
    elif value and setting in _FILE_SETTINGS:
        value = str(folder / Path(value).expanduser())
    elif value and setting.rpartition(".")[2] not in PROSE and (code := _CODE.fullmatch(value)):
        value = f"{folder / Path(code[1]).expanduser()}:{code[2]}"
    typed = node.value if isinstance(node.value, str) else None
    return Node(value, node.place, node.written or typed)


def _labels_anchored(axis: Node, folder: Path) -> Node:
    """Anchor a labelled axis of the grid, whose keys are paths from the top of the config."""
    labels = {label: anchored(settings, folder) for label, settings in axis.entries().items()}
    return Node(labels, axis.place)
