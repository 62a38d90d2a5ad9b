"""A Monte Carlo laboratory for selection bias.

Names load on first use, so that the command and the workers import only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_HOMES = {
    "Claim": "experiment",
    "Experiment": "experiment",
    "InputError": "errors",
    "Result": "results.result",
    "RunError": "errors",
    "SelbiasError": "errors",
    "Step": "experiment",
    "audit": "auditing.audit",
    "load": "results.folder",
    "luck": "auditing.planning",
    "performance": "results.comparing",
    "plan": "auditing.planning",
    "plot": "plots.figures",
    "replay": "narration",
    "run": "api",
    "table": "results.tables",
}

if TYPE_CHECKING:
    from selbias.api import run as run
    from selbias.auditing.audit import audit as audit
    from selbias.auditing.planning import luck as luck
    from selbias.auditing.planning import plan as plan
    from selbias.errors import InputError as InputError
    from selbias.errors import RunError as RunError
    from selbias.errors import SelbiasError as SelbiasError
    from selbias.experiment import Claim as Claim
    from selbias.experiment import Experiment as Experiment
    from selbias.experiment import Step as Step
    from selbias.experiments import *  # noqa: F403
    from selbias.narration import replay as replay
    from selbias.plots.figures import plot as plot
    from selbias.results.comparing import performance as performance
    from selbias.results.folder import load as load
    from selbias.results.result import Result as Result
    from selbias.results.tables import table as table
else:

    def __getattr__(name: str) -> object:
        if name in _HOMES or (name[0].isupper() and name in __dir__()):
            return getattr(import_module(f"selbias.{_HOMES.get(name, 'experiments')}"), name)
        raise AttributeError(f"module 'selbias' has no attribute {name!r}")

    def __dir__() -> list[str]:
        experiments = vars(import_module("selbias.experiments"))
        return [*_HOMES, *(name for name in experiments if name[0].isupper())]
