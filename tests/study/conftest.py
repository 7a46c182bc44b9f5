import pytest

import simstudy
from tests.support import STUDY


@pytest.fixture
def run(tmp_path):
    """Run a study's text in this process, into a folder of the test's own."""

    def run(text=STUDY, out="out", **options):
        (tmp_path / "study.yaml").write_text(text)
        options = {"jobs": 1, "figures": False, **options}
        return simstudy.run(tmp_path / "study.yaml", out=tmp_path / out, **options)

    return run
