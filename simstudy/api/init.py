"""Write a config to edit: a shipped one, a starter, or a plasmode study of the user's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from simstudy.config.document import Node
from simstudy.config.load import read
from simstudy.config.shipped import FOLDER, shipped
from simstudy.core.errors import InputError


@dataclass(frozen=True)
class Written:
    """The files that `init` wrote, the config first, and the command that runs it."""

    files: tuple[Path, ...]
    command: str
    notes: tuple[str, ...] = ()


def titles() -> dict[str, str]:
    found = {name: read(path, (), []).child("title") for name, path in shipped().items()}
    return {name: str(title.value) if title else "" for name, title in found.items()}


def init(name: str, folder: Path = Path()) -> Written:
    """The shipped config of that name with the files that it needs, or else a starter study."""
    target = config_path(name.casefold() if name.casefold() in shipped() else name, folder)
    if target.stem not in shipped():
        near = get_close_matches(target.stem.casefold(), shipped(), n=1)
        notes = [f"This is a starter study. Did you mean `simstudy init {each}`?" for each in near]
        return write_starter("study.yaml", target, notes, name=target.stem)
    source, opened = shipped()[target.stem], list[Path]()
    verb = "run" if read(source, (), opened).child("generate") else "estimate"
    named = (path for each in opened for path in _files_named(read(each, (), [])))
    files, notes = [_create(target, source.read_bytes())], []
    for path in dict.fromkeys(each.resolve() for each in (*opened[1:], *named)):
        home = source.resolve().parent
        home = home if path.is_relative_to(home) else FOLDER.resolve()
        copy, content = folder / path.relative_to(home), path.read_bytes()
        if not copy.exists():
            files.append(_create(copy, content))
        elif not copy.is_file() or copy.read_bytes() != content:
            notes.append(f"{copy} differs from the shipped file. Yours is kept, and will be used.")
    return Written(tuple(files), f"simstudy {verb} {target}", tuple(notes))


def config_path(name: str, folder: Path) -> Path:
    stem = name.removesuffix(".yaml")
    if not re.fullmatch(r"\w[\w.-]{0,99}", stem):
        raise InputError(f"'{name}' cannot name a config. Use letters, digits, - and _.")
    if (path := folder / f"{stem}.yaml").exists():
        raise InputError(f"{path} exists already. Move it away, or choose another name.")
    return path


def write_starter(
    template: str, target: Path, notes: Sequence[str] = (), **values: object
) -> Written:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("simstudy.api", "starters"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = _quoted
    text = environment.get_template(template).render(**values)
    return Written((_create(target, text.encode()),), f"simstudy run {target}", tuple(notes))


def _quoted(text: str) -> str:
    """Any text as one YAML value, on one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")


def _files_named(node: Node) -> Iterator[Path]:
    """The shipped data and code that a document names. Reading it made their paths absolute."""
    value = node.value
    if not isinstance(value, str):
        for child in value.values() if isinstance(value, dict) else value or ():
            yield from _files_named(child)
    elif value.startswith(str(FOLDER)):
        path = Path(re.sub(r"(?<=\.py):[\w.]+$", "", value))
        if path.is_file() and path.resolve().is_relative_to(FOLDER.resolve()):
            yield path


def _create(path: Path, content: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None
    return path
