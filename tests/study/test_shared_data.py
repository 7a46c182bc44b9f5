"""Grid cells that differ only in the analysis share their data sets and fits."""

from collections import Counter

import pytest
import yaml

import simstudy
from simstudy.api.options import Choices
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.core.seeds import Seed, digest
from simstudy.estimators.shared_fits import SharedFits
from simstudy.study.plan import Cell, plan
from tests.support import STUDY


def study(*estimators, **settings):
    scenarios = {"main": {"estimators": list(estimators)}}
    return yaml.safe_load(STUDY) | {"scenarios": scenarios, "replications": 3} | settings


def matching(caliper):
    return {"method": "greedy_matching", "matches": 1, "caliper": caliper}


def test_fifty_calipers_cost_one_draw_and_one_fit(tmp_path, monkeypatch):
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.update([name]) or original(*a, **k))

    count(Cell, "data")
    count(SharedFits, "fit")
    config = study(matching("c/20"), "crude", estimand="att", grid={"c": list(range(1, 51))})
    found = simstudy.run(config, out=tmp_path / "grid", jobs=1, figures=False)
    assert calls == {"data": 3, "fit": 3}
    assert (len(found.manifest.truths), len(found.summary)) == (1, 100)
    config = study(matching(0.1), "crude", estimand="att")
    alone = simstudy.run(config, out=tmp_path / "alone", jobs=1, figures=False)
    assert list(found.replicates.query("c == 2").estimate) == list(alone.replicates.estimate)


def test_only_the_keys_that_change_the_data_decide_a_seed():
    grid = {"n": [50, 80], "base": [1, 2], "c": [0.1, 0.2], "level": [0.9, 0.95]}
    config = study(matching("c"), estimand="att", grid=grid, parameters={"k": "base/2"})
    seeds = {cell.seed for cell in plan(load(config)).cells}
    assert seeds == {Seed(digest([1, {"n": n, "base": b}])) for n in (50, 80) for b in (1, 2)}
    narrowed = Choices(config, overrides={"n": 80, "base": 1, "c": 0.2, "level": 0.9}).load()
    assert plan(narrowed).cells[0].seed == Seed(digest([1, {"n": 80, "base": 1}]))


def test_labels_with_the_same_data_share_them():
    labels = {"a": {"k": 2, "c": 0.1}, "b": {"k": 2, "c": 0.2}, "other": {"k": 3, "c": 0.1}}
    cells = plan(load(study(matching("c"), estimand="att", grid={"case": labels}))).cells
    assert [len(cell.requests) for cell in cells] == [2, 1]


def test_a_learners_options_take_parameters():
    forest = {"learner": "sklearn.tree:DecisionTreeRegressor", "settings": {"max_depth": "2*d"}}
    models = {"trees": {"learner": "boosting", "splits": "d + 1"}, "forest": forest}
    cells = load(study("crude", models=models, grid={"d": [1, 3]})).cells
    assert [cell.config.models["trees"].splits for cell in cells] == [2, 4]
    assert [cell.config.models["forest"].settings["max_depth"] for cell in cells] == [2, 6]
    with pytest.raises(InputError, match="caliper"):
        load(study(matching("-k"), estimand="att"))
