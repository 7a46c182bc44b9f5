"""Run the validation studies, and rewrite their tables in docs/validation.md.

    python -m benchmarks.validate [FAMILY ...]

A family is a config in configs/validation. Results are stored, so a second run computes only what
has changed.
"""

import math
import re
import sys
from pathlib import Path

import simstudy
from simstudy.cli.display import showing
from simstudy.report.layout import joined, places, value_text

ROOT = Path(__file__).parent.parent
FAMILIES = {path.stem: path for path in sorted(ROOT.glob("configs/validation/*.yaml"))}
PAGE = ROOT / "docs" / "validation.md"

MOST_BIAS_PCT, MOST_MONTE_CARLO_SES = 4, 3
USUAL_COVERAGE, SMALL_ARM_COVERAGE, FLEXIBLE_COVERAGE = (92.5, 97.5), (91, 99), (89, 99)
SMALL_ARM = 27


def allowed_coverage(line, treated):
    if "cross-fitted" in line.description and line.description.startswith(("aipw", "tmle")):
        return FLEXIBLE_COVERAGE
    return SMALL_ARM_COVERAGE if treated <= SMALL_ARM else USUAL_COVERAGE


def judged(row, coverage):
    """The relative bias and the coverage, each in bold if it misses; and whether either does."""
    if not row.replications:
        return "**failed**", True
    noise = MOST_MONTE_CARLO_SES * (row.bias_mcse**2 + row.truth_mcse**2) ** 0.5
    biased = abs(row.bias) > noise and not abs(row.relative_bias_pct) <= MOST_BIAS_PCT
    off = not coverage[0] <= round(row.coverage_pct, 1) <= coverage[1]
    has_relative = not math.isnan(row.relative_bias_pct)
    bias = f"{round(row.relative_bias_pct)}" if has_relative else f"({row.bias:.3f})"
    parts = zip((bias, f"{row.coverage_pct:.1f}"), (biased, off), strict=True)
    text = " / ".join(f"**{each}**" if missed else each for each, missed in parts)
    return text + (f" [{row.failed}]" if row.failed else ""), biased or off


def section(study):
    """The study's table, with a row for each setting and a column for each estimator."""
    manifest, rows, misses = study.manifest, {}, 0
    for line, place, row in zip(
        manifest.lines, places(manifest), study.summary.itertuples(), strict=True
    ):
        share = manifest.truths[line.truth_key].treated_share
        treated = math.inf if share is None else min(share, 1 - share) * study_size(study, line)
        text, missed = judged(row, allowed_coverage(line, treated))
        setting = joined(*(value_text(value) for _, value in place.cell), by=", ")
        setting = joined(setting, manifest.scenario_titles.get(line.scenario, ""), by="; ")
        rows.setdefault((setting.replace("_", " "), place.target), {})[line.label] = text
        misses += missed
    labels = list(dict.fromkeys(label for cells in rows.values() for label in cells))
    table = [["setting", "estimand", *labels], [":--", ":--", *["--:"] * len(labels)]]
    table += [[*key, *(cells.get(label, "") for label in labels)] for key, cells in rows.items()]
    count = len(manifest.lines)
    return (
        f"## {manifest.title}\n\n{manifest.aim.strip()}\n\n"
        f"{count - misses} of {count} cells meet the bar, in {manifest.replications} "
        "replications.\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in table)
    )


def study_size(study, line):
    """The number of rows in that line's data sets."""
    config = study.manifest.config
    for key, values in (config.get("grid") or {}).items():
        cell = values[line.cell[key]] if isinstance(values, dict) else {key: line.cell[key]}
        if "n" in (cell or {}):
            return float(cell["n"])
    return float(config["generate"]["n"])


def main(names):
    if set(names) - set(FAMILIES):
        sys.exit(f"Name any of these families, or none for all: {', '.join(FAMILIES)}.")
    for name in names or FAMILIES:
        with showing(name, quiet=False) as progress:
            out = ROOT / "results" / "validation" / name
            text = section(simstudy.run(FAMILIES[name], out=out, figures=False, progress=progress))
        print(text)
        block = f"<!-- {name} -->\n{text}<!-- end of {name} -->\n"
        page = PAGE.read_text("utf-8")
        found = re.search(rf"(?s)<!-- {name} -->.*<!-- end of {name} -->\n", page)
        page = page.replace(found[0], block) if found else f"{page}\n{block}"
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
