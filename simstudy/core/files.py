"""Reading text, and writing files that appear whole or not at all."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from simstudy.core.errors import InputError

PARTIAL_SUFFIX = ".simstudy-partial"


def decode(raw: bytes, source: object, encoding: str | None = None) -> str:
    """Decode bytes as `encoding`; or by the byte order mark, else as UTF-8, else as Windows-1252.

    The order is fixed, as statistical guessers misread short UTF-8 with a minus or times sign.
    Bytes that do not fit are an error, since replacing them could make two labels one.
    """
    from bs4.dammit import UnicodeDammit

    if not raw:
        return ""
    tried = [codecs.lookup(encoding).name] if encoding else ["utf-8", "windows-1252"]
    found = UnicodeDammit(raw, user_encodings=tried)
    fits = found.original_encoding in (*tried, found.detector.sniffed_encoding)
    text = found.unicode_markup
    if text is None or "\0" in text or found.contains_replacement_characters or not fits:
        raise InputError(
            f"{source}: this is not text in {' or '.join(tried)}. Save it as UTF-8, or for a data "
            "file name its encoding, as in `data: {encoding: shift_jis}`."
        )
    return text


def known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(
            f"expected an encoding such as cp1251 or shift_jis, not '{name}'."
        ) from None
    return name


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")
