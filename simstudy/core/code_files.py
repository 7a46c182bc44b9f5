"""Find the files that the user's code imports, by reading it."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path

from simstudy.core.errors import InputError

Sources = tuple[tuple[str, str], ...]
"""The path and text of a file, then of each file in or under its folder that it imports."""

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_first_read: dict[Path, str] = {}


def read_sources(first: Path) -> Sources:
    paths, sources = [first], []
    for path in paths:
        sources.append((str(path), text := _read(path)))
        for module in _imported_modules(text, path.relative_to(first.parent)):
            paths += [file for file in _files_of(module, first.parent) if file not in paths]
    return tuple(sources)


def imports_from_outside(sources: Sources) -> Iterator[str]:
    """The modules that the files import and that are not among them."""
    root = Path(sources[0][0]).parent
    paths = [Path(path).relative_to(root) for path, _ in sources]
    own = {path.parts[0].removesuffix(".py") for path in paths[1:]}
    for path, (_, text) in zip(paths, sources, strict=True):
        modules = _imported_modules(text, path)
        yield from (module for module in modules if module.partition(".")[0] not in own)


def imported_elsewhere(modules: Iterable[str]) -> list[str]:
    """The text of each file, other than a library's, that these modules bring from `sys.path`."""
    texts: dict[Path, str] = {}
    pending = list(modules)
    for module in pending:
        if module.partition(".")[0] in sys.stdlib_module_names:
            continue
        root = _root_of(module)
        if root is None or not _LIBRARY_FOLDERS.isdisjoint(root.parts):
            continue
        for path in _files_of(module, root):
            if path not in texts:
                texts[path] = _as_first_read(path)
                pending += _imported_modules(texts[path], path.relative_to(root))
    return list(texts.values())


def _imported_modules(text: str, path: Path) -> Iterator[str]:
    """The full name of all that may be an imported module, for a file at this relative path."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                parents = path.parent.parts if level else ()
                base = [*parents[: len(parents) + 1 - level], *filter(None, [module])]
                yield from (".".join([*base, alias.name]) for alias in names)
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name))],
            ):
                yield name


def _files_of(module: str, root: Path) -> list[Path]:
    """The files under `root` that importing the module runs: its packages', then its own."""
    if module.partition(".")[0] == "simstudy":  # a second copy's classes would not be ours
        return []
    files, folder = [], root
    for part in filter(None, module.split(".")):
        if (package := folder / part / "__init__.py").is_file():
            files.append(package)
        elif (file := folder / f"{part}.py").is_file():
            return [*files, file]
        folder /= part
    return files


def _root_of(module: str) -> Path | None:
    """The folder from which the module's top package was imported, or would be."""
    top = module.partition(".")[0]
    if file := getattr(sys.modules.get(top), "__file__", None):
        path = Path(file).absolute()
        return path.parents[1] if path.stem == "__init__" else path.parent
    roots = (Path(entry).absolute() for entry in sys.path)
    return next((root for root in roots if _files_of(module, root)), None)


def _as_first_read(path: Path) -> str:
    """Python keeps a module once imported, so after an edit it would run the old text."""
    text = _read(path)
    if _first_read.setdefault(path, text) != text:
        raise InputError(f"{path} has changed since it was imported. Restart Python to use it.")
    return text


def _read(path: Path) -> str:
    try:
        text = decode_source(path.read_bytes())
        ast.parse(text, path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Paths start at the config's folder."
        ) from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}") from None
    return text
