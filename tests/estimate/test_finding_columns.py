import numpy as np
import pandas as pd
import pytest

import simstudy

OPTIONS = {"treatment": "T", "outcome": "y", "estimators": ["regression"]}


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    t, big, small = random.normal(size=(3, 200))
    treated = (t + big - small + random.normal(size=200) > 0).astype(int)
    return pd.DataFrame(
        {"T": treated, "t": t, "X": big, "x": small, "y": t + big - small + treated}
    )


@pytest.mark.parametrize("covariates", [["*"], ["t", "X", "x"]])
def test_columns_that_differ_in_letter_case_are_all_adjusted_for(frame, covariates):
    found = simstudy.estimate(frame, covariates=covariates, **OPTIONS)
    assert found.estimates["estimate"][0] == pytest.approx(1)


def test_a_pattern_is_matched_on_the_sheet_that_has_the_treatment(frame, tmp_path):
    with pd.ExcelWriter(file := tmp_path / "data.xlsx") as book:
        pd.DataFrame({"code": range(300), "meaning": "a"}).to_excel(book, sheet_name="Codes")
        frame.to_excel(book, sheet_name="Data", index=False)
    found = simstudy.estimate(file, covariates=["*"], **OPTIONS)
    assert found.estimates["estimate"][0] == pytest.approx(1)
