"""Cheaper forms of two standard decorators, since a replicate makes thousands of small objects."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: Class) -> Class:
    """A dataclass that is compared by identity, and that mypy keeps from being changed.

    `frozen=True` would check that again as it runs, and take three times as long to make one.
    """
    return dataclass(eq=False)(cls)  # type: ignore[return-value]


if TYPE_CHECKING:  # mypy has special checks for the standard one
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):  # noqa: N801
        """The standard one without its lock, which Python 3.12 dropped too."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = self.func(instance)
            object.__setattr__(instance, self.attrname, value)
            return value
