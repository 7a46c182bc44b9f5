"""The user's own code, named in a config as `mine.py:function` or `package.module:Class`.

Naming it only reads it; it runs when `load` is called. A file's text travels with the settings,
so workers need no shared files, and an edit during a run cannot mix two versions.
"""

import ast
import importlib
import inspect
import linecache
import re
import sys
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from simstudy.core.code_files import Sources, imported_elsewhere, imports_from_outside, read_sources
from simstudy.core.code_importer import run_sources
from simstudy.core.containment import contained
from simstudy.core.errors import InputError, reason_for, unknown
from simstudy.core.seeds import digest

_REFERENCE = re.compile(r"(?P<home>.+\.py|\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Code:
    """A function or class of the user's: its file or module (`home`), and its name there."""

    home: str
    name: str
    sources: Sources = ()

    @classmethod
    def named(cls, reference: str) -> "Code":
        found = _REFERENCE.fullmatch(reference.strip())
        if found is None:
            raise InputError("name code as `mine.py:function` or `package.module:Class`.")
        home = found["home"]
        return cls(home, found["name"], read_sources(Path(home)) if home.endswith(".py") else ())

    @property
    def text(self) -> str:
        return f"{self.home}:{self.name}"

    def describe(self) -> str:
        return f"{Path(self.home).name}:{self.name}"

    def load(self) -> Any:
        module = _module(self.home, self.sources)
        self._code_elsewhere  # noqa: B018 - refuses here a file that has changed since its import
        try:
            return reduce(getattr, self.name.split("."), module)
        except AttributeError:
            public = [name for name in vars(module) if not name.startswith("_")]
            raise InputError(f"{self.home}: {unknown('name', self.name, public)}") from None

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the code that this name can reach. Comments and its folder do not count."""
        loaded, elsewhere = self.load(), self._code_elsewhere
        if self.sources:
            own, *imported = (ast.parse(text) for _, text in self.sources)
            reached = _reachable(own.body, self.name.partition(".")[0])
            return digest([self.name, *map(ast.unparse, [*reached, *imported]), *elsewhere])
        version = getattr(sys.modules[self.home.partition(".")[0]], "__version__", "")
        lines = linecache.getlines(getattr(inspect.getmodule(loaded), "__file__", None) or "")
        return digest([self.home, self.name, str(version), lines, *elsewhere])

    @property
    def packages(self) -> set[str]:
        """The top-level packages that it imports, other than Python's own."""
        return {module.partition(".")[0] for module in self._imports()} - sys.stdlib_module_names

    @cached_property
    def _code_elsewhere(self) -> list[str]:
        """The text of the files that it imports from other folders.

        The code must be loaded first, as it may add to `sys.path`.
        """
        return [ast.unparse(ast.parse(text)) for text in imported_elsewhere(self._imports())]

    def _imports(self) -> list[str]:
        """The modules that it takes from `sys.path`, and not from its own folder."""
        return list(imports_from_outside(self.sources)) if self.sources else [self.home]


@cache
def _module(home: str, sources: Sources) -> ModuleType:
    with contained():
        try:
            return run_sources(sources) if sources else importlib.import_module(home)
        except (Exception, SystemExit) as error:
            raise InputError(f"loading {home} failed: {reason_for(error)}") from error


def _reachable(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """A file's statements, less the functions and classes that running `name` cannot use."""
    kept = [
        each
        for each in statements
        if not isinstance(each, _DEFINITIONS) or each.decorator_list or each.name == name
    ]
    for statement in kept:
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        looks_up_by_text = not used.isdisjoint({"globals", "eval", "exec", "vars"})
        kept += [
            each
            for each in statements
            if each not in kept
            and isinstance(each, _DEFINITIONS)
            and (each.name in used or looks_up_by_text)
        ]
    return [each for each in statements if each in kept]


def _validate(given: Any) -> Code:
    return given if isinstance(given, Code) else Code.named(str(given))


CodeSetting = Annotated[
    Code, PlainValidator(_validate), PlainSerializer(lambda code: code.fingerprint)
]
