"""Run the user's files from their text, so that they import each other and need not exist."""

import builtins
import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from simstudy.core.code_files import Sources
from simstudy.core.seeds import digest


def run_sources(sources: Sources) -> ModuleType:
    """Import the first file as a module, and return it."""
    importer = _Importer(sources)
    sys.meta_path.insert(0, importer)
    return importlib.import_module(f"{importer.package}.{importer.first}")


class _Importer(MetaPathFinder, Loader):
    """Imports the user's files from their text.

    They form a package that is named after a digest of that text, so an edit makes new modules.
    """

    def __init__(self, sources: Sources) -> None:
        self.package = f"user_code_{digest(sources)}"
        first, *others = sources
        self.root = Path(first[0]).parent
        self.files = {self._name_of(path): (path, text) for path, text in others}
        # The first file is not among these, so one called `xgboost.py` can import the library.
        self.top_names = {name.partition(".")[0] for name in self.files}
        self.first = Path(first[0]).name.replace(".", "_")
        self.files[self.first] = first

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package:
            return None
        file = self.files.get(name, ("", ""))[0]
        if file and Path(file).stem != "__init__":
            return ModuleSpec(fullname, self)
        if file or not name or any(each.startswith(f"{name}.") for each in self.files):
            spec = ModuleSpec(fullname, self, is_package=True)
            # Where Python looks for what did not travel, such as a compiled module.
            spec.submodule_search_locations = [str(self.root.joinpath(*name.split(".")).absolute())]
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        if source := self.files.get(module.__name__.partition(".")[2]):
            path, text = source
            own_builtins = {**vars(builtins), "__import__": self._import}
            vars(module).update(__file__=str(Path(path).absolute()), __builtins__=own_builtins)
            exec(compile(text, path, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """`__import__` for these files, which finds the others ahead of anything installed."""
        top = name.partition(".")[0]
        if level or top not in self.top_names:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]

    def _name_of(self, path: str) -> str:
        parts = Path(path).relative_to(self.root).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")
