"""Turn a validation error into a place and a plain remedy."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from simstudy.core.errors import Location, unknown

_EXPECTED = {
    "dict_type": "keys with values, as in {name: value}",
    "model_type": "keys with values, as in {name: value}",
    "tuple_type": "a list, as in [a, b]",
    "string_type": "one piece of text; put it in quotes if it holds brackets or colons",
    "int_from_float": "a whole number",
    "bool_parsing": "true or false",
    "float_type": "a number",
    "int_type": "a whole number",
}


def first_problem(error: ValidationError) -> tuple[Location, str]:
    """The location and message of the first problem.

    The rest are left out, since a mistake in a parameter or model also fails all that use it.
    """
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    location = (*problem["loc"], *getattr(cause, "location", ()))
    return tuple(key for key in location if key != "[key]"), str(cause or _remedy(problem))


def _remedy(problem: ErrorDetails) -> str:
    kind, given = problem["type"], problem["input"]
    if kind == "missing":
        last = problem["loc"][-1]
        return (
            f"this is required. Add `{last}: ...`."
            if isinstance(last, str)
            else "the list is too short."
        )
    if kind == "literal_error":
        return unknown("value", str(given), re.findall(r"'([^']*)'", problem["ctx"]["expected"]))
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, but found {_found(given)}."
    text = re.sub(r"^(Input|Tuple|Dictionary|String|Value) should", "this must", problem["msg"])
    text = text.replace(" after validation", "")
    return f"{text}." if kind.startswith(("too_", "string_")) else f"{text}, not {given}."


def _found(given: object) -> str:
    """A value in the config's terms, and not as Python prints it."""
    if isinstance(given, list | tuple):
        return "a list"
    if isinstance(given, dict):
        return "keys with values"
    return "nothing" if given is None else f"'{str(given)[:60]}'"
