"""Which failures belong to the machine, and which to the data."""

import pytest

from simstudy.core.errors import FitError, InputError, depends_on_machine, located

OF_THE_MACHINE = [
    MemoryError(),
    ModuleNotFoundError("No module named 'lightgbm'"),
    PermissionError(13, "Permission denied", "glm.nbi"),
    FitError("every learner failed: learner glm failed (MemoryError: )"),
    RuntimeError("can't start new thread"),
    ValueError("std::bad_alloc"),
]
OF_THE_DATA = [FitError("the arms are separated"), ZeroDivisionError(), ValueError("NaN in X")]


def alone(error):
    raise error


def wrapped_twice(error):
    with located("learner"):
        try:
            raise FitError("q failed") from error
        except FitError as inner:
            raise InputError("it failed") from inner


def raised_while_handling(error):
    try:
        raise error
    except Exception:
        raise RuntimeError("the fit failed") from None


def in_a_group(error):
    raise ExceptionGroup("two folds failed", [KeyError("fold"), error])


@pytest.mark.parametrize("fail", [alone, wrapped_twice, raised_while_handling, in_a_group])
@pytest.mark.parametrize("error", [*OF_THE_MACHINE, *OF_THE_DATA], ids=repr)
def test_the_cause_decides_however_it_is_wrapped(fail, error):
    with pytest.raises(Exception) as raised:  # noqa: PT011
        fail(error)
    assert depends_on_machine(raised.value) == (error in OF_THE_MACHINE)


def test_an_error_that_is_its_own_cause_ends_the_search():
    error = FitError("no answer")
    error.__cause__ = error
    assert not depends_on_machine(error)
