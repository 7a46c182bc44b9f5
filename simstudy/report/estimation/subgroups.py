"""The rows of the forest plot of subgroups."""

from collections.abc import Sequence

from simstudy.report.estimation.findings import WHOLE_SAMPLE, Findings
from simstudy.report.interactions import p_text
from simstudy.report.layout import grouped, joined, places, scenario_title
from simstudy.report.table import Cells, Heading, TableRows
from simstudy.study.results import Line


def in_whole_sample(line: Line) -> bool:
    return line.cell.get("subgroup", WHOLE_SAMPLE) == WHOLE_SAMPLE


def subgroup_rows(
    findings: Findings, lines: Sequence[int], most: int
) -> tuple[list[int], TableRows]:
    """About `most` of the lines, by estimator and then by subgroup, and their labels."""
    manifest, tests = findings.manifest, findings.tests.set_index("line").to_dict("index")

    undivided = tuple(line.without("subgroup") for line in manifest.lines)
    place = places(manifest.model_copy(update={"lines": undivided}))

    def heading(at: int) -> str:
        line = manifest.lines[at]
        return joined(line.label, scenario_title(manifest, line.scenario), place[at].qualifiers)

    shown, rows = list[int](), list[Heading | Cells]()
    for title, own in grouped(lines, heading).items():
        if shown and len(shown) + len(own) > most:
            break
        rows.append(Heading(title, major=True))
        for at in own[:most]:
            if test := tests.get(at):
                p = p_text(test["p_value"])
                said = f"p {p}" if p.startswith("<") else f"p = {p}"
                rows.append(Heading(f"{test['by']} ({said})" if p else test["by"]))
            line = manifest.lines[at]
            rows.append(("Whole sample" if in_whole_sample(line) else str(line.cell["subgroup"]),))
            shown.append(at)
    return shown, tuple(rows)
