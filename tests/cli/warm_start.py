"""Imported by a fork server, so that each run forked from it has its libraries and kernels."""

import tempfile
from pathlib import Path

import simstudy
from tests.support import LEARNING_STUDY

with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "study.yaml")
    config.write_text(LEARNING_STUDY)
    simstudy.run(config, replications=1, jobs=1, out=Path(folder, "out"), figures=False)
