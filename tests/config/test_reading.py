"""Configs as people type and save them."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.api.options import Choices
from simstudy.config.document import parse
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from tests.support import STUDY


def keys(tmp_path, content, *overrides):
    """The digests of all that a config asks for: equal keys mean equal results."""
    path = tmp_path / "study.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [line.key for line in plan(Choices(path, overrides=overrides).load()).lines]


SAME_STUDY = {
    "byte order mark": STUDY.encode("utf-8-sig"),
    "UTF-16": STUDY.encode("utf-16"),
    "Windows-1252": STUDY.replace("Two", "Caf\xe9 \u2013 two").encode("cp1252"),
    "Windows line ends": STUDY.replace("\n", "\r\n"),
    "tabs to indent": STUDY.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
    "tabs after colons": STUDY.replace("n: 200", "n:\t200\t"),
    "no-break spaces": STUDY.replace("  ", "\xa0\xa0"),
    "smart quotes": STUDY.replace(' "', " \u201c").replace('"', "\u201d"),
    "Unicode minus": STUDY.replace("-0.5", "\u22120.5"),
    "exponents": STUDY.replace("n: 200", "n: 2e2").replace("p: 0.5", "p: 5e-1"),
    "a whole float": STUDY.replace("n: 200", "n: 200.0"),
    "a leading zero": STUDY.replace("n: 200", "n: 0200"),
    "a quoted number": STUDY.replace("n: 200", 'n: "200"'),
    "letter case": STUDY.replace("n: 200", "N: 200")
    .replace("normal", "Normal")
    .replace("iptw", "IPTW"),
    "a scenario named no": STUDY.replace("  main:", "  no:"),
    "names without brackets": STUDY.replace("[W1, W2]", "W1, W2"),
    "document markers": f"---\n{STUDY}...\n",
    "an empty key": STUDY + "aim:\n",
    "anchors": STUDY.replace(
        "q_main: {learner: ols}", "base: &ols {learner: ols}\n  q_main: {<<: *ols}"
    ),
    "models in place": STUDY.replace("q: q_main, g: g_main", "q: ols, g: {learner: logistic}"),
    "a default spelt out": STUDY.replace("[regression,", "[{method: regression, se: corrected},"),
    "Python's power": STUDY.replace("^", "**"),
}


@pytest.mark.parametrize("content", SAME_STUDY.values(), ids=SAME_STUDY)
def test_the_same_study(content, tmp_path):
    assert keys(tmp_path, content) == keys(tmp_path, STUDY)


def test_words_and_numbers_stay_names_where_names_are_meant():
    tree = parse("no: 1.10\nOFF: [yes, 010, 1:30, 2024-01-01]", "text", names=True)
    assert tree.plain() == {"no": "1.10", "OFF": ["yes", "010", "1:30", "2024-01-01"]}


@pytest.mark.parametrize(
    "prose",
    [
        "\u201cRobust\u201d",
        "Called robust, \u201cwrongly\u201d",
        "10\xa0mg a day",
        "|\n  Aims:\n  \u2013 bias\n  \u2022 width\n  \tterm:\xa0\u201cbias\u201d\n\n  \xa0end\n",
    ],
    ids=range(4),
)
def test_prose_is_never_altered(prose):
    text = f"aim: {prose}\nseed: '1'"
    assert parse(text, "text").plain() == yaml.load(text, yaml.CSafeLoader)


def test_a_block_of_text_may_be_indented_with_tabs():
    tree = parse("main:\n\ttitle: |\n\t\ta\n\t\t\tb\n\tq:\xa0glm", "text")
    assert tree.plain() == {"main": {"title": "a\n\tb\n", "q": "glm"}}


@pytest.mark.parametrize(
    "text",
    [
        "parameters: {<<: {K: 1}, Rho: 2}",
        "base: &base {K: 1, Rho: 0}\nparameters: {<<: [*base], Rho: 2}",
        "base: &base {K: 1, Rho: 2}\nPARAMETERS: *base",
    ],
)
def test_merged_and_aliased_names_keep_their_letter_case(text):
    assert parse(text, "text").plain()["parameters"] == {"K": "1", "Rho": "2"}


# What to replace, with what, the line that the message must name, and what it must say.
MISTAKES = [
    ("replications", "replicatons", 2, "Did you mean 'replications'"),
    ("mean: 0, sd", "mean: 0, std", 9, "Did you mean 'sd'"),
    (
        "distribution: normal, mean: 0,",
        "distributon: normal, mean: 0,",
        9,
        "Did you mean 'distribution'",
    ),
    ("bernoulli, p: 0.5", "bernouli, p: 0.5", 8, "Did you mean 'bernoulli'"),
    ("learner: ols", "learner: olz", 17, "Did you mean 'ols'"),
    ("iptw", "itpw", 19, "Did you mean 'iptw'"),
    ("q: q_main", "q: qmain", 19, "Did you mean 'q_main'"),
    ("iptw", "{method: tmle, variant: weigted}", 19, "Did you mean 'weighted'"),
    ("[W1, W2]", "[W1, W22]", 14, "Did you mean 'W2'"),
    ("outcome: Y", "outcome: y", 13, "Did you mean 'Y'"),
    ("0.5*W2)", "0.5*w2)", 10, "Did you mean 'W2'"),
    ("0.5*W2)", "0.5*Y)", 10, "Define it above A"),
    ("expit(", "exipt(", 10, "Did you mean 'expit'"),
    ("0.4*A", "0.4 A", 11, "expected an operator, such as + or * after '0.4'"),
    ("W2))", "W2)", 10, "expected ')'"),
    ("{learner: logistic}", "{learner: logistic, formula: W1 + W22}", 16, "Did you mean 'W2'"),
    ("{learner: logistic}", "{learner: logistic, formula: W1 + W2^2}", 16, "I(W^2)"),
    ("{learner: logistic}", "{learner: logistic, formula: W1 + Y}", 16, "Y cannot be a predictor"),
    (
        "{learner: logistic}",
        "{learner: logistic, per_arm: true}",
        16,
        "cannot be fitted in each arm",
    ),
    (
        "normal, mean: 0, sd: 1",
        "uniform, low: 30, high: 20",
        9,
        "W2.high: high must be at least low",
    ),
    ("mean: 0, sd: 1", "mean: 0, sd: -1", 9, "W2.sd: sd must be 0 or more"),
    ("p: 0.5", "p: 1.2", 8, "W1.p: p must be between 0 and 1"),
    ('"expit(-0.5 + k*(W1 + 0.5*W2))"', "0.5 + W2", 10, "% of rows"),
    ("bernoulli, p: 0.5", "gamma, shape: 2", 8, "takes scale, or rate, or mean"),
    ("bernoulli, p: 0.5", "beta, a: 0, b: 1", 8, "above 0"),
    ("bernoulli, p: 0.5", "categorical, p: [0.5, 0.4]", 8, "sum to 1"),
    ('bernoulli, p: "expit', 'normal, mean: "expit', 12, "other than 0 and 1"),
    ("mean: 0, sd: 1", "mean: 0, sd: 1, missing: 0.1", 9, "missing: drop"),
    ("n: 200", "n: 1,000", 6, "no thousands separator"),
    ("n: 200", "n: 20.5", 6, "whole number"),
    ("n: 200", "n: yes", 6, "expected a number"),
    ("n: 200", "n: 1e12", 6, "Use a smaller n"),
    ("[W1, W2]", "[\u201cW1, W2\u201d]", 14, "straight quotes"),
    ("title", "```yaml\ntitle", 1, "delete the ``` lines"),
    ("n: 200", "n:200", 6, "a colon and a space"),
    ("n: 200", "n: 200\n  n: 300", 7, "also set at"),
    ("p: 0.5", "p: 0,5", 8, "decimals with a point"),
    ("mean: 0,", "mean: max(W1, 0),", 9, "quote a value with commas"),
    ("Two confounders", "DGP 3: poor overlap", 1, "put quotes around text"),
    ("[W1, W2]", "[W1, W2", 14, "close each bracket"),
    ("[W1, W2]", "[W1, A]", 14, "A is already the treatment"),
    ("iptw]", "iptw, iptw]", 19, "Give one a `name`"),
    ("iptw", "{method: matching, bootstrap: 100}", 19, "not valid for matching"),
    ("iptw", "{method: iptw, truncate: [0.9, 0.1]}", 19, "lower limit first"),
    ("iptw]}", "matching]}\nestimand: mean_treated", 19, "matching does not estimate mean_treated"),
    ("{k: 1}", "{k: 1}\ndefaults: {tmle: {bound: [0, 1]}}", 5, "Did you mean 'bounds'"),
    ("{k: 1}", "{k: 1}\ndefaults: {tlme: {}}", 5, "Did you mean 'tmle'"),
    ("{k: 1}", "{k: [1, 2]}", 4, "belong under `grid`"),
    ("{k: 1}", "{k: 1, W1: 2}", 8, "a parameter has this name too"),
    ("{k: 1}", "{k: 1}\ngrid: {kk: [1, 2]}", 5, "Did you mean 'k'"),
    ("{k: 1}", "{k: 1}\ngrid: {n: [500, 1,000]}", 5, "a comma splits 1,000"),
    ("{k: 1}", "{k: 1}\ngrid: {n: [500, 0]}", 5, "(With n = 0.)"),
    (
        "{k: 1}",
        f"{{k: 1}}\ngrid: {{n: {[*range(50, 150)]}, k: {[*range(100)]}}}",
        5,
        "10,000 cells",
    ),
    (
        "  variables",
        "  correlation: {variables: [W1, W2], matrix: [[1, 0.3], [0.2, 1]]}\n  variables",
        7,
        "It must be 0.2",
    ),
    (
        "  variables",
        "  correlation: {variables: [W1, W2, Y], all_pairs: -0.9}\n  variables",
        7,
        "positive definite",
    ),
    ("title", "extends: study.yaml\ntitle", 1, "circle"),
    ("title", "extends: dpg3\ntitle", 1, "Did you mean 'dgp3'"),
    ("Two confounders", "!!python/object/apply:os.getcwd []", 1, "tags are not read"),
    ("Two confounders", "[" * 50 + "]" * 50, 1, "nest 30 deep"),
    ("Two confounders", "[" * 5000 + "]" * 5000, 1, "nest"),
    ("Two confounders", "&a [*a]", 1, "no finished anchor"),
    ("{k: 1}", "{k: 1}\ngrid: {sd: [1, 100]}", 5, "its values change nothing"),
    ("{k: 1}", "{k: 1}\nn: 500", 5, "belongs under `generate`"),
    ("covariates: [W1, W2]", "", 1, "name the covariates"),
    ("treatment: A", "treatment: {column: A, treated: 0}", 12, "1 for the treated"),
    ("{learner: logistic}", "{learner: logistic, formula: W1 + pi}", 16, "unknown variable 'pi'"),
    ("{learner: logistic}", "{learner: logistic, formula: W1 + I(2*k)}", 16, "needs a column"),
    ("{learner: ols}", "{learner: sklearn.svm.SVR}", 17, "package.module:Name"),
    ("outcome: Y", "outcome: Y\nestimand: risk_ratio", 14, "never negative"),
    ("Two confounders", "a\x07b", 1, "control character"),
]


@pytest.mark.parametrize(
    ("old", "new", "line", "remedy"), MISTAKES, ids=[each[1][:40] for each in MISTAKES]
)
def test_a_mistake_is_named_with_its_line_and_remedy(old, new, line, remedy, tmp_path):
    assert old in STUDY
    with pytest.raises(InputError) as error:
        keys(tmp_path, STUDY.replace(old, new, 1))
    assert f"study.yaml:{line}: " in str(error.value)
    assert remedy in str(error.value)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)
)


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("", "expected settings"),
        (BOMB, "aliases expanded"),
        ("#" * 3_000_000, "2,000,000 bytes"),
        (b"PK\x03\x04\0\0", "Save it as UTF-8"),
        ("a:\n    b: 1\n    c:\n\td: 2", "depends on a tab's width"),
    ],
    ids=["empty", "alias bomb", "too large", "not text", "tabs among spaces"],
)
def test_a_file_that_is_no_config_is_refused(content, remedy, tmp_path):
    with pytest.raises(InputError, match=remedy):
        keys(tmp_path, content)


def places(tree, path=()):
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


PLACES = [
    *places(yaml.safe_load(STUDY)),
    *(
        (key,)
        for key in (
            "grid",
            "defaults",
            "missing",
            "data",
            "extends",
            "thresholds",
            "notes",
            "published",
        )
    ),
]
WORDS = st.sampled_from(
    [
        "W1",
        "ols",
        "tmle",
        "two_part",
        "super_learner",
        "learner",
        "method",
        "n",
        "k",
        "x.py:f",
        "",
        "-1",
        "1e400",
        "value",
        "library",
    ]
)
JUNK = st.recursive(
    WORDS | st.none(),
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(WORDS, parts, max_size=2),
    max_leaves=4,
)


@settings(max_examples=1000)
@given(st.sampled_from(PLACES), JUNK)
def test_any_value_anywhere_gives_a_plan_or_our_own_error(place, junk):
    tree = parent = yaml.safe_load(STUDY)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = junk
    try:
        assert plan(load(tree)).lines
    except InputError as error:
        assert str(error).startswith("config")  # noqa: PT017


@settings(max_examples=500)
@given(
    st.integers(0, len(STUDY)),
    st.integers(0, 3),
    st.text("\t\n :-,[]{}#&*!|>'\"%@`?a1\u201c", max_size=3),
)
def test_any_slip_of_the_keys_gives_a_tree_or_our_own_error(at, removed, typed):
    try:
        parse(STUDY[:at] + typed + STUDY[at + removed :], "text")
    except InputError as error:
        assert str(error).startswith("text:")  # noqa: PT017
