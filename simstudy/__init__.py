"""Simulation studies of causal estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.api.estimate import Estimation, estimate
    from simstudy.api.studies import Study, run
    from simstudy.core.data import Data
    from simstudy.core.errors import FitError, InputError, RunError
    from simstudy.core.estimate import Estimate
    from simstudy.core.means import Means
    from simstudy.estimators.fits import Fits

__all__ = [
    "Data",
    "Estimate",
    "Estimation",
    "FitError",
    "Fits",
    "InputError",
    "Means",
    "RunError",
    "Study",
    "estimate",
    "run",
]

_HOMES = {
    "api.estimate": ("Estimation", "estimate"),
    "api.studies": ("Study", "run"),
    "core.data": ("Data",),
    "core.errors": ("FitError", "InputError", "RunError"),
    "core.estimate": ("Estimate",),
    "core.means": ("Means",),
    "estimators.fits": ("Fits",),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `simstudy --help` loads no numerical library."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"simstudy.{home}"), name)
    raise AttributeError(f"module 'simstudy' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
