"""The files that the user's code imports, and what that code does to the process."""

import shutil
import sys
from pathlib import Path

import pytest

import simstudy
from simstudy.core.code import Code
from simstudy.core.errors import InputError, RunError
from tests.support import STUDY, command

WITH_MINE = STUDY.replace("regression, iptw", "crude, mine.py:f")
HELPERS = {
    "utils/h.py": "from .deep.values import K\ndef k(): return K",
    "utils/deep/__init__.py": "",
    "utils/deep/values.py": "K = 1",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def estimates(study):
    return set(study.replicates.query("estimator == 'f'")["estimate"])


@pytest.mark.parametrize(
    "body",
    [
        "from utils.h import k; return k()",
        "from utils import h; return h.k()",
        "import utils.h; return utils.h.k()",
        "import utils.deep.values as values; return values.K",
        "from .utils.deep import values; return values.K",
    ],
)
def test_a_helper_in_a_subfolder_is_imported_and_watched(run, tmp_path, body):
    write(tmp_path, {**HELPERS, "mine.py": f"def f(data, fits): {body}"})
    assert estimates(run(WITH_MINE)) == {1}
    write(tmp_path, {"utils/deep/values.py": "K = 2"})
    edited = run(WITH_MINE)
    assert (estimates(edited), edited.manifest.timings["estimates_computed"]) == ({2}, 6)


def test_helpers_travel_with_the_code_and_may_import_each_other(tmp_path):
    files = {
        "mine.py": "from utils import k",
        "utils/__init__.py": "from utils.h import k",
        "utils/h.py": "import utils, top\ndef k(): return top.K",
        "top.py": "K = 3",
    }
    write(tmp_path / "code", files)
    code = Code.named(f"{tmp_path / 'code' / 'mine.py'}:k")
    shutil.rmtree(tmp_path / "code")
    assert code.load()() == 3


@pytest.mark.parametrize("name", ["mine.py:f", "lab_methods:f"])
def test_a_helper_elsewhere_on_the_path_is_watched(run, tmp_path, monkeypatch, name):
    function = "from lab_values import K\ndef f(data, fits): return K"
    elsewhere = {"lab/lab_methods.py": function, "lab/lab_values.py": "K = 1"}
    write(tmp_path, {"mine.py": function, **elsewhere})
    monkeypatch.syspath_prepend(tmp_path / "lab")
    text = WITH_MINE.replace("mine.py:f", f"'{name}'")

    def in_a_new_python():
        for module in ("lab_methods", "lab_values"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        monkeypatch.setattr("simstudy.core.code_files._first_read", {})
        simstudy.core.code._module.cache_clear()
        for module in [each for each in sys.modules if each.startswith("user_code_")]:
            del sys.modules[module]
        return run(text)

    assert estimates(in_a_new_python()) == {1}
    write(tmp_path, {"lab/lab_values.py": "K = 22"})
    with pytest.raises(InputError, match=r"lab_values\.py has changed.*Restart Python"):
        run(text)
    assert estimates(in_a_new_python()) == {22}


@pytest.mark.parametrize(
    "code",
    [
        "import os\nos.chdir('elsewhere')\ndef f(data, fits): return 1",
        "import os\ndef f(data, fits): os.chdir(os.path.dirname(os.__file__)); return 1",
    ],
    ids=["on loading", "in a replicate"],
)
def test_a_change_of_folder_does_not_move_the_results(tmp_path, monkeypatch, code):
    write(tmp_path, {"mine.py": code, "study.yaml": WITH_MINE, "elsewhere/empty": ""})
    monkeypatch.chdir(tmp_path)
    assert estimates(simstudy.run("study.yaml", jobs=1, figures=False)) == {1}
    assert Path.cwd() == tmp_path
    assert Path("results/study/summary.csv").exists()


def test_an_exit_in_an_estimator_is_a_failed_row(run, tmp_path):
    write(tmp_path, {"mine.py": "import os\ndef f(data, fits): os._exit(7)"})
    assert set(run(WITH_MINE).replicates["message"]) == {
        "",
        "RuntimeError: the code called os._exit(7)",
    }


@pytest.mark.parametrize("call", ["os._exit(7)", "sys.exit(0)"])
@pytest.mark.parametrize("place", ["", "def f(rng, n): "], ids=["on loading", "in a generator"])
def test_an_exit_before_the_replicates_is_an_error(run, tmp_path, place, call):
    write(tmp_path, {"mine.py": f"import os, sys\n{place}{call}"})
    with pytest.raises((InputError, RunError), match=r"(?i)exit"):
        run(STUDY.replace("n: 200", "n: 200\n  function: mine.py:f"))


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library")
def test_the_command_with_one_job_outlives_compiled_code_that_exits(tmp_path):
    once = """\
import ctypes, os
def f(data, fits):
    if not os.path.exists("exited"):
        open("exited", "w").close()
        ctypes.CDLL(None).exit(0)
    return 1
"""
    write(tmp_path, {"mine.py": once, "study.yaml": WITH_MINE})
    command("run", "study.yaml", "--jobs", 1, "--no-figures", cwd=tmp_path, check=True)
    assert (tmp_path / "results/study/replicates.csv").read_text().count(",ok,") == 12
