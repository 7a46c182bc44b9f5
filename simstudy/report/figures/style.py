"""The look that all figures share: legible in greyscale, and to colour-blind readers."""

import logging
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from fontTools import subset
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from PIL import Image

from simstudy.core.data import Floats
from simstudy.core.files import whole_file
from simstudy.report.table import Heading, TableRows, one_line, shortened

WIDTH = 7.2
"""In inches, as all lengths here are: the text width of a two-column journal."""
CHARACTERS_PER_INCH = 17
DOTS_PER_INCH = 150
PNG_COLOURS = 128
LEGEND = 0.25
TITLE_LINE, MOST_TITLE_LINES = 0.125, 6
LAYOUT_TABLES = ("GDEF", "GPOS", "GSUB", "MATH", "kern")
"""A font's rules for placing glyphs. A PDF has no use for them, as its glyphs are placed."""

# Okabe and Ito's palette, without its yellow. Colour never carries a meaning alone.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
INK, GREY, FAINT, PALE_BLUE, DARK_RED = "#1a1a1a", "#777777", "#e4e4e4", "#b9d9ee", "#8f2d00"
DASHES = (0, (4, 2))

Looks = dict[str, Any]
ON_PAPER: Looks = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
GUIDE: Looks = {"color": GREY, "linestyle": DASHES, "linewidth": 0.6}
"""A line to judge values against, such as no effect."""
SETTINGS: dict[Any, Any] = {
    "font.size": 7.5,
    "text.parse_math": False,  # A dollar sign in a user's label is a dollar sign.
    "text.color": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Many journals refuse matplotlib's default Type 3 fonts.
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings in place of the user's matplotlibrc. It also serves as a decorator."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    subsetter = logging.getLogger("fontTools.subset")
    level = subsetter.level
    subsetter.setLevel(logging.ERROR)
    try:
        with mpl.rc_context(defaults | SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        subsetter.setLevel(level)


@dataclass(frozen=True)
class Sheet:
    """A figure laid out in inches from its top left corner.

    matplotlib's layout engines would draw everything twice more to measure it.
    """

    figure: Figure

    @classmethod
    def of_height(cls, height: float, width: float = WIDTH) -> "Sheet":
        return cls(Figure(figsize=(width, height), dpi=DOTS_PER_INCH))

    def at(self, left: float, top: float) -> tuple[float, float]:
        return left / self.figure.get_figwidth(), 1 - top / self.figure.get_figheight()

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        (x0, y0), (x1, y1) = self.at(left, top + height), self.at(left + width, top)
        return self.figure.add_axes((x0, y0, x1 - x0, y1 - y0))

    def text(
        self, left: float, top: float, text: str, *, room: float, lines: int = 1, **style: Any
    ) -> None:
        """Text that is wrapped, and shortened if it must be, to `lines` lines of `room` inches."""
        size = style.get("size", 7.5)
        if style.get("weight") == "bold":
            text = _fitted_bold(text, room, lines, size)
        else:
            text = wrapped(text, room, lines, size)
        placed: Looks = {"va": "center", "linespacing": 1.15, **style}
        self.figure.text(*self.at(left, top), text, **placed)

    def label_rows(
        self, rows: TableRows, top: float, step: float, room: float, **style: Any
    ) -> Floats:
        """Write a table's first column down the left, and its headings across the sheet.

        Returns the positions of the rows that are not headings.
        """
        for index, row in enumerate(rows):
            level = top + step * (index + 0.5)
            if isinstance(row, Heading):
                emphasis: Looks = {"weight": "bold"} if row.major else {"style": "italic"}
                self.text(
                    0.05, level, row.text, room=WIDTH - 0.1, bbox=ON_PAPER, **emphasis, **style
                )
            else:
                self.text(0.17, level, row[0], room=room, **style)
        return np.array([at for at, row in enumerate(rows) if not isinstance(row, Heading)], float)


def panelled(
    count: int, height: float, below: float = 0
) -> tuple[Sheet, float, list[tuple[float, float]]]:
    """A sheet for panels up to three abreast under a legend, their width, and each one's corner."""
    columns, width = panel_columns(count)
    sheet = Sheet.of_height(LEGEND + height * math.ceil(count / columns) + below, width * columns)
    corners = [(width * (k % columns), LEGEND + height * (k // columns)) for k in range(count)]
    return sheet, width, corners


def panel_columns(count: int) -> tuple[int, float]:
    """How many panels stand abreast, and the width of each."""
    columns = 2 if count == 4 else min(count, 3)
    return columns, WIDTH / max(columns, 2)


def title_lines(titles: Iterable[str], room: float, size: float = 7.5) -> int:
    """The lines that the longest of these bold titles needs."""
    return 1 + max(_fitted_bold(t, room, MOST_TITLE_LINES, size).count("\n") for t in titles)


def wrapped(text: str, room: float, lines: int, size: float = 7.5) -> str:
    return fitted(text, int(room * CHARACTERS_PER_INCH * 7.5 / size), lines)


def _fitted_bold(text: str, room: float, lines: int, size: float) -> str:
    """Fit bold text by measuring it, as a count of characters misjudges wide letters."""
    font = FontProperties(weight="bold", size=size)
    measure = text_to_path.get_text_width_height_descent
    characters = int(room * CHARACTERS_PER_INCH / 1.15 * 7.5 / size)
    while True:
        trial = fitted(text, characters, lines)
        inches = max(measure(line, font, ismath=False)[0] for line in trial.split("\n")) / 72
        if inches <= room or characters <= 4:
            return trial
        characters -= 2


def fitted(text: str, characters: int, lines: int = 1) -> str:
    text, characters = one_line(text), max(characters, 4)
    parts = textwrap.wrap(text, characters)
    name, bracket, rest = text.partition(" (")
    if bracket and 1 < len(parts) <= lines and max(len(name), len(rest)) <= characters:
        return f"{name}\n({rest}"
    if len(parts) > lines:
        parts[lines - 1 :] = [shortened(" ".join(parts[lines - 1 :]), characters)]
    return "\n".join(parts)


def series_styles(count: int) -> list[Looks]:
    """A look for each series, which differ in marker and dashes as well as in colour."""
    colours = cycle((INK, BLUE, ORANGE, GREEN, RED, PINK, SKY))
    looks = zip(colours, cycle("os^vDPX<"), cycle(("-", "--", "-.", ":")))
    return [{"color": c, "marker": m, "linestyle": d} for c, m, d in islice(looks, count)]


@house_style()
def mark_synthetic(figure: Figure) -> None:
    """Write "Synthetic cohort" on the figure, which may be passed on without its caption."""
    corner = 0.03 / figure.get_figwidth(), 0.03 / figure.get_figheight()
    figure.text(*corner, "Synthetic cohort", color=DARK_RED, size=6.5, style="italic", va="bottom")


@house_style()
def mark_part(figure: Figure, text: str) -> None:
    """Write `text` in the figure's corner, as it may be passed on without its caption."""
    corner = 1 - 0.03 / figure.get_figwidth(), 0.01 / figure.get_figheight()
    figure.text(*corner, text, color=GREY, size=6, style="italic", ha="right", va="bottom")


@house_style()
def save_figure(figure: Figure, stem: Path) -> None:
    """Write `stem.png` and `stem.pdf`, with no date or version in them."""
    canvas = FigureCanvasAgg(figure)
    pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    with whole_file(stem.with_name(f"{stem.name}.png")) as partial:
        _with_palette(image).save(partial, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
    with whole_file(stem.with_name(f"{stem.name}.pdf")) as partial, _fonts_without_layout_tables():
        unstamped = {"Creator": None, "Producer": None, "CreationDate": None}
        figure.savefig(partial, format="pdf", metadata=unstamped)


@contextmanager
def _fonts_without_layout_tables() -> Iterator[None]:
    """Make fontTools drop layout tables, as subsetting them takes half of a PDF's time.

    matplotlib has no setting for this.
    """
    load_font = subset.load_font

    def load_without(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for table in LAYOUT_TABLES:
            if table in font:
                del font[table]
        return font

    subset.load_font = load_without
    try:
        yield
    finally:
        subset.load_font = load_font


def _with_palette(image: Image.Image) -> Image.Image:
    """Reduce the image to a palette, for a third of the size, and make its paper white again."""
    small = image.quantize(PNG_COLOURS, method=Image.Quantize.FASTOCTREE)
    small.putpalette([255 if level > 250 else level for level in small.getpalette() or []])
    return small
