"""The page of an analysis of real data, laid out as the appendix of a paper."""

import shlex
from collections.abc import Sequence
from pathlib import PurePath

from simstudy.core.phrases import in_a_list
from simstudy.report.estimation.account import Account
from simstudy.report.estimation.answer import answers, doubts
from simstudy.report.estimation.tables import rows_used
from simstudy.report.figures.folder import Picture
from simstudy.report.layout import joined, methods_table
from simstudy.report.page import render
from simstudy.report.table import TextTable


def estimation_page(
    account: Account,
    results: Sequence[TextTable],
    sample: Sequence[TextTable],
    diagnostics: Sequence[TextTable],
    pictures: Sequence[Picture],
) -> str:
    manifest = account.manifest
    roles = manifest.sample
    assert roles is not None
    subject = f"The effect of {roles.treatment_words} on" if roles.treatment else "A model of"
    condition = f"where {account.row_filter}" if account.row_filter else ""
    subgroups = f"by {in_a_list(account.subgroups)}" if account.subgroups else ""
    return render(
        "estimation.html",
        title=joined(manifest.title, condition, subgroups, by=", "),
        manifest=manifest,
        source=PurePath(roles.source).name,
        command=_without_folders(manifest.command),
        data_digest=account.data_digest,
        question=f"{subject} {roles.outcome_words}.",
        own_notes=account.stated_notes,
        rows_used=rows_used(manifest),
        answers=answers(account),
        doubts=doubts(account),
        methods=account.methods,
        settings=methods_table(manifest),
        results=results,
        has_e_values=account.estimates["e_value"].notna().any(),
        sample=sample,
        diagnostics=diagnostics,
        pictures=pictures,
    )


def _without_folders(command: str) -> str:
    """The command without its folders, whose names may identify the page's author."""

    def shortened(word: str) -> str:
        setting, equals, value = word.partition("=")
        if PurePath(word).is_absolute():
            return PurePath(word).name
        return setting + equals + PurePath(value).name if PurePath(value).is_absolute() else word

    return shlex.join(map(shortened, shlex.split(command)))
