"""The forward and backward passes of polymars. `polymars.py` defines factors and terms.

The target and every term are centred and scaled to length 1, so inner products are correlations.
The rows are read only to find those: once for each pair of a candidate and a term of the model.
The rest is algebra on R, the model's correlation matrix, and on the triangular W with W R W' = I,
whose rows hold an orthonormal basis as combinations of the model's terms.
"""

from typing import Any, cast

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel
from simstudy.kernels.polymars import ROW_MULTIPLE, SCRATCH, TARGET, WEIGHT, Records

TERM = np.dtype(
    [
        ("first", "u8"),  # its factors, first < second
        ("second", "u8"),
        ("left", "u8"),  # the places in the model of the terms that it requires
        ("right", "u8"),
        ("mean", "f8"),
        ("scale", "f8"),  # 1 / its length once centred
        ("unexplained", "f8"),  # its squared length off the model; 0 once it is used
        ("cross", "f8"),  # its inner product with the residual
        ("refused_at", "i8"),  # the last size of model that it would have left ill-conditioned
    ]
)

TOLERANCE = 1e-6
"""The least reciprocal condition number of R, and so the least unexplained share of a term."""
ROUNDING = 1e-12
"""A sum of squares below this share of the one that it was subtracted from is rounding error."""
TIE = 1e-9
"""Changes in RSS within this share of each other are equal, so that rounding decides nothing."""
ONE = cast(int, np.int64(1))  # a literal 1 would make numba compile some steps a second time
BLOCK = 1024
"""Rows that are read at a time, so that they stay in cache while all terms pass over them."""

# Sums may be reordered, so that they vectorise. Only kernels call these, and leaving out the entry
# points for Python shortens compilation. None allocates, so none need count references.
step = kernel(
    fastmath={"reassoc", "contract", "nnan", "nsz"},
    no_cpython_wrapper=True,
    forceinline=True,
    _nrt=False,
)


@kernel()
def forward(
    data: Floats,
    n: int,
    factors: Records,
    additive: bool,
    terms: Records,
    inverses: Floats,
    rss: Floats,
    coefficients: Floats,
) -> Ints:
    """Grow the model from the intercept, whose RSS is `rss[0]`. Returns its places in `terms`.

    `terms` receives the candidates as they become allowed, and row k of `rss` and `coefficients`
    the fit with k + 1 terms. R's inverse for a model of size s is left in `inverses[s % 2]`.
    """
    most = coefficients.shape[1]
    model, spare = np.empty(most, np.intp), np.empty(len(terms), np.intp)
    correlations = np.empty((most, len(terms)))  # by place in the model and candidate
    basis, norms, r = np.empty((most, most)), np.empty((2, most)), np.empty(len(terms))
    _set_term(terms[0], 0, 0, 0, 0)  # the intercept, which centring has already taken out
    model[0], size, count = 0, ONE, ONE
    while size < most and rss[size - 1] > ROUNDING:
        # Admit the candidates that the newest term allows.
        known = count
        count = _allow_singles(factors, terms, model[size - 1], size - 1, count)
        if not additive:
            count = _allow_products(factors, terms, model[:size], count)
        for c in range(known, count):
            _standardise(data, n, factors, terms[c])
            _correlate(data, factors, terms, c, model[1:size], r[1:])
            _project(terms[c], r[:size], basis, coefficients[size - 1])
            for k in range(1, size):
                correlations[k, c] = r[k]

        # Find the best one that leaves R well-conditioned.
        while True:
            winner = _best(terms[:count], size)
            if winner == 0:
                return model[:size]
            for k in range(1, size):
                r[k] = correlations[k, winner]
            _extend_basis(basis, r[:size], terms[winner].unexplained)
            if _condition(inverses, norms, basis[size], r[:size]) * TOLERANCE <= 1:
                break
            terms[winner].refused_at = size

        # Add it, and take it out of the residual and of the candidates that still wait.
        along = terms[winner].cross * basis[size, size]  # the residual along the new basis vector
        rss[size] = rss[size - 1] - along * along
        for k in range(1, size + 1):
            coefficients[size, k] = coefficients[size - 1, k] + along * basis[size, k]
        terms[winner].unexplained, terms[winner].cross, model[size] = 0.0, 0.0, winner
        size += 1
        waiting = spare[: _list_waiting(terms[:count], spare) if size < most else 0]
        _correlate(data, factors, terms, winner, waiting, r)
        _sweep(terms[:count], waiting, correlations, r, basis[size - 1, :size], along)
    return model[:size]


@kernel(inline="always")
def _set_term(term: Any, one: int, other: int, left: int, right: int) -> None:
    term.first, term.second = min(one, other), max(one, other)
    term.left, term.right, term.refused_at, term.unexplained = left, right, 0, 0.0


@step
def _allow_singles(factors: Records, terms: Records, newest: int, place: int, count: int) -> int:
    """Append the one-factor terms that require the newest term, and return the new count."""
    if terms[newest].first == 0:
        for f in range(1, len(factors)):
            if factors[f].parent == terms[newest].second:
                _set_term(terms[count], 0, f, place, place)
                count += 1
    return count


@step
def _allow_products(factors: Records, terms: Records, model: Ints, count: int) -> int:
    """Append the products that the model's newest term allows, and return the new count.

    f g requires parent(f) g and f parent(g). The newest term is one; the model must hold the other.
    """
    place = len(model) - 1
    newest = terms[model[place]]
    for above_f, g in ((newest.first, newest.second), (newest.second, newest.first)):
        for k in range(1, place):
            other = terms[model[k]]
            for f, above_g in ((other.first, other.second), (other.second, other.first)):
                if (
                    factors[g].parent == above_g
                    and factors[f].parent == above_f
                    and min(f, g) > 0
                    and factors[f].column != factors[g].column
                ):
                    _set_term(terms[count], f, g, place, k)
                    count += 1
    return count


@step
def _unpack(factor: Any) -> tuple[int, float, float]:
    """As a tuple, a factor stays in registers throughout a loop that writes to memory."""
    return factor.column, factor.knot, factor.floor


@step
def _value(factor: tuple[int, float, float], data: Floats, row: Any) -> Any:
    column, knot, floor = factor
    return max(data[column, row] - knot, floor)


@step
def _linear(factor: tuple[int, float, float], data: Floats, row: Any) -> Any:
    """The value of a predictor or of the constant."""
    column, knot, floor = factor
    slope, intercept = (0.0, 1.0) if floor > 0 else (1.0, -knot)
    return slope * data[column, row] + intercept


@step
def _standardise(data: Floats, n: int, factors: Records, term: Any) -> None:
    """Find a new candidate's mean, scale and inner product with the target."""
    f, g = _unpack(factors[term.first]), _unpack(factors[term.second])
    weight, target = data[WEIGHT], data[TARGET]
    total = squares = cross = 0.0
    for i in range(len(weight)):
        value = _value(f, data, i) * _value(g, data, i)
        total += weight[i] * value
        squares += weight[i] * value * value
        cross += target[i] * value
    term.mean = total / n
    centred = squares - total * term.mean
    varies = centred > ROUNDING * squares
    term.scale, term.unexplained = (1 / np.sqrt(centred), 1.0) if varies else (0.0, 0.0)
    term.cross = cross * term.scale


@step
def _correlate(
    data: Floats, factors: Records, terms: Records, one: int, others: Ints, out: Floats
) -> None:
    """Write one term's correlations with the others to `out`. Most of a fit's time is spent here.

    Centring one side of an inner product centres both, so the others are used as they are.
    """
    for k in range(len(others)):
        out[k] = 0.0
    weight, centred = data[WEIGHT], data[SCRATCH]
    for start in range(0, len(weight), BLOCK):
        # Offsets, as each slice would cost a reference count; unsigned, or they do not vectorise.
        first, rows = np.uint64(start), np.uint64(min(BLOCK, len(weight) - start))
        rows -= rows % np.uint64(ROW_MULTIPLE)  # no change, but the compiler drops its tail loops
        f, g = _unpack(factors[terms[one].first]), _unpack(factors[terms[one].second])
        mean, scale = terms[one].mean, terms[one].scale
        for i in range(rows):
            value = _value(f, data, first + i) * _value(g, data, first + i)
            centred[i] = weight[first + i] * (value - mean) * scale
        for k in range(0, len(others), 2):  # in pairs, which share the reading of the rows
            a, b = terms[others[k]], terms[others[min(k + 1, len(others) - 1)]]
            with_a, with_b = _inner_products(data, first, rows, factors, a, b)
            out[k] += with_a * a.scale
            if k + 1 < len(others):
                out[k + 1] += with_b * b.scale


@step
def _inner_products(
    data: Floats, first: Any, rows: Any, factors: Records, a: Any, b: Any
) -> tuple[float, float]:
    """The inner products of the scratch row with terms a and b, over `rows` rows from `first`.

    A maximum is the dearest part of a term, and only a hinge needs one.
    """
    a1, a2 = _unpack(factors[a.first]), _unpack(factors[a.second])
    b1, b2 = _unpack(factors[b.first]), _unpack(factors[b.second])
    with_a = with_b = 0.0
    if a.first == b.first == 0:
        for i in range(rows):
            with_a += data[SCRATCH, i] * _value(a2, data, first + i)
            with_b += data[SCRATCH, i] * _value(b2, data, first + i)
    elif factors[a.first].parent == factors[b.first].parent == 0:
        for i in range(rows):
            with_a += data[SCRATCH, i] * _linear(a1, data, first + i) * _value(a2, data, first + i)
            with_b += data[SCRATCH, i] * _linear(b1, data, first + i) * _value(b2, data, first + i)
    else:
        for i in range(rows):
            with_a += data[SCRATCH, i] * _value(a1, data, first + i) * _value(a2, data, first + i)
            with_b += data[SCRATCH, i] * _value(b1, data, first + i) * _value(b2, data, first + i)
    return with_a, with_b


@step
def _project(term: Any, r: Floats, basis: Floats, coefficients: Floats) -> None:
    """Take the model out of a new candidate, whose correlations with its terms are `r`."""
    for k in range(1, len(r)):
        along = 0.0
        for j in range(1, k + 1):
            along += basis[k, j] * r[j]
        term.unexplained -= along * along
        term.cross -= coefficients[k] * r[k]


@step
def _best(terms: Records, size: int) -> int:
    """The candidate that lowers the RSS most, the earliest of equals; 0 if none is usable."""
    best, to_beat = 0, -1.0
    for c in range(len(terms)):
        term = terms[c]
        is_better = term.cross * term.cross > to_beat * term.unexplained  # seldom, so tested first
        if is_better and term.unexplained > TOLERANCE and term.refused_at < size:
            gain = term.cross * term.cross / term.unexplained
            best, to_beat = c, gain * (1 + TIE) + TIE * TIE
    return best


@step
def _extend_basis(basis: Floats, r: Floats, unexplained: float) -> None:
    """Gram-Schmidt in coefficients: W gains the row (-r' W' W, 1) / sqrt(unexplained)."""
    size, scale = len(r), 1 / np.sqrt(unexplained)
    for j in range(size):
        basis[size, j] = 0.0
    basis[size, size] = scale
    for k in range(1, size):
        along = 0.0
        for j in range(1, k + 1):
            along += basis[k, j] * r[j]
        for j in range(1, k + 1):
            basis[size, j] -= along * scale * basis[k, j]


@step
def _condition(inverses: Floats, norms: Floats, w: Floats, r: Floats) -> float:
    """The 1-norm condition number of R with one more term, whose row of W is `w`.

    It stops as soon as that is known to be too large.
    The inverse, W' W, gains w w'. It and the 1-norms of R's columns each alternate between two
    buffers, so a refusal has nothing to undo.
    """
    size = len(r)
    old, new = size % 2, 1 - size % 2
    norm = norms[new, size] = 1.0
    for k in range(1, size):
        norms[new, k] = norms[old, k] + abs(r[k])
        norms[new, size] += abs(r[k])
        norm = max(norm, norms[new, k], norms[new, size])
    inverse_norm = 0.0
    for k in range(size, 0, -1):
        total, share, before, after = 0.0, w[k], inverses[old, k], inverses[new, k]
        for j in range(size + 1):
            entry = after[j] = before[j] + share * w[j]
            total += abs(entry)
        inverse_norm = max(inverse_norm, total)
        if norm * inverse_norm * TOLERANCE > 1:
            break
    return norm * inverse_norm


@step
def _list_waiting(terms: Records, out: Ints) -> int:
    count = 0
    for c in range(len(terms)):
        out[count] = c
        count += terms[c].unexplained > TOLERANCE
    return count


@step
def _sweep(
    terms: Records, waiting: Ints, correlations: Floats, found: Floats, w: Floats, along: float
) -> None:
    """Store the correlations `found` with the newest term; take its basis vector `w` out of all."""
    newest = len(w) - 1
    for c in range(len(terms)):
        correlations[newest, c] = 0.0
    for k in range(len(waiting)):
        correlations[newest, waiting[k]] = found[k]
    for c in range(len(terms)):  # from here on, each candidate's length along the new vector
        found[c] = 0.0
    for k in range(1, len(w)):
        share, row = w[k], correlations[k]
        for c in range(len(terms)):
            found[c] += share * row[c]
    for c in waiting:
        terms[c].unexplained -= found[c] * found[c]
        terms[c].cross -= found[c] * along


@kernel(fastmath={"contract"})
def backward(model: Records, inverse: Floats, rss: Floats, coefficients: Floats) -> None:
    """Shrink the model to the intercept, appending each fit to `rss` and `coefficients`.

    Removing term k raises the RSS by b_k^2 / inverse[k, k], and changes the coefficients b and
    the inverse by multiples of the inverse's row k.
    """
    size = len(model)
    needed_by = np.empty(size, np.intp)  # -1 once removed
    for k in range(size):
        needed_by[k] = 0
        needed_by[model[k].left] += 1
        needed_by[model[k].right] += 1
    for row in range(size, 2 * size - 1):
        before = coefficients[row - 1]
        out = _cheapest(before, inverse, needed_by)
        needed_by[out] = -1
        needed_by[model[out].left] -= 1
        needed_by[model[out].right] -= 1
        pivot = inverse[out]
        rss[row] = rss[row - 1] + before[out] * before[out] / pivot[out]
        for k in range(1, size):
            if needed_by[k] >= 0:
                share = pivot[k] / pivot[out]
                coefficients[row, k] = before[k] - share * before[out]
                _subtract(inverse[k], share, pivot)


@step
def _subtract(values: Floats, share: float, others: Floats) -> None:
    for j in range(len(values)):
        values[j] -= share * others[j]


@step
def _cheapest(coefficients: Floats, inverse: Floats, needed_by: Ints) -> int:
    """The term that nothing requires and that raises the RSS least, the latest of equals."""
    cheapest, to_beat = 0, np.inf
    for k in range(1, len(needed_by)):
        if needed_by[k] == 0:
            loss = coefficients[k] * coefficients[k] / inverse[k, k]
            if loss <= to_beat:
                cheapest, to_beat = k, loss * (1 + TIE)
    return cheapest
