"""`luck` and `plan`: the best score that luck alone gives, and the examples that are needed."""

import itertools
import math
from bisect import bisect_left
from decimal import Decimal
from typing import Any

import scipy
from pydantic import Field

from selbias.auditing.method import Z
from selbias.auditing.options import flag
from selbias.auditing.report import count
from selbias.errors import InputError
from selbias.parameters import Parameters
from selbias.theory.best_of_many import chance_of_best, expected_best


class _Calculation(Parameters):
    """Checked settings together with their results, which print as sentences."""

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def __repr__(self) -> str:
        return str(self)


class Luck(_Calculation):
    """The score that the best of equally good models gets by luck alone."""

    models: int = Field(ge=1, le=10**12)
    examples: int = Field(ge=1, le=10**9)
    accuracy: float = Field(gt=0, lt=1)
    score: float | None = Field(ge=0, le=1)
    expected_best: float = 0
    p_value: float | None = None
    """The chance that the best of them reaches `score`."""

    def __str__(self) -> str:
        lines = [
            f"Take {count(self.models, 'independent model')} of true accuracy {self.accuracy:g}, "
            f"scored on {count(self.examples, 'example')}.",
            f"The best scores {self.expected_best:.6g} on average: "
            f"{round(self.expected_best - self.accuracy, 12) + 0.0:.3g} of that is luck.",
        ]
        if self.score is not None:
            lines.append(f"It scores {self.score:g} or more with probability {self.p_value:.4g}.")
        return "\n".join([*lines, "Models that err on the same examples are less lucky than this."])


class Plan(_Calculation):
    """The settings of a plan, and the number of examples for each goal that was asked."""

    accuracy: float = Field(gt=0, lt=1)
    margin: float | None = Field(ge=1e-4, le=0.5)
    difference: float | None = Field(ge=1e-4, lt=1)
    disagreement: float | None = Field(gt=0, le=1)
    power: float | None = Field(ge=0.5, lt=1)
    tolerance: float | None = Field(ge=1e-4, lt=1)
    models: int | None = Field(ge=2, le=10**12)
    test_examples: int | None = None
    paired_examples: int | None = None
    validation_examples: int | None = None

    def __str__(self) -> str:
        lines = [f"At a true accuracy of {self.accuracy:g}:"]
        if self.test_examples:
            lines.append(
                f"Test examples: {self.test_examples:,}, to measure one model to within "
                f"{self.margin:g}, 95% of the time."
            )
        if self.paired_examples:
            lines.append(
                f"Paired examples: {self.paired_examples:,}, to show a lead of "
                f"{self.difference:g} at the 5% level, {self.power:.0%} of the time,\n"
                f"  if the two models disagree on a share {self.disagreement:.3g} of examples."
            )
        if self.validation_examples:
            lines.append(
                f"Validation examples: {self.validation_examples:,}, to keep the mean optimism "
                f"of the best of {self.models:,} independent\n  models within {self.tolerance:g}."
            )
        return "\n".join(lines)


def luck(models: int, examples: int, accuracy: float, score: float | None = None) -> Luck:
    """Return the expected best score of independent, equal models, and the p-value of `score`."""
    asked = Luck.parse(locals())
    setting = asked.models, asked.examples, asked.accuracy
    found = {"expected_best": float(expected_best(*setting))}
    if asked.score is not None:
        found["p_value"] = chance_of_best(*setting, _n_correct(asked.score, asked.examples))
    return asked.model_copy(update=found)


def plan(
    *,
    accuracy: float = 0.5,
    margin: float | None = None,
    difference: float | None = None,
    disagreement: float | None = None,
    power: float | None = None,
    tolerance: float | None = None,
    models: int | None = None,
) -> Plan:
    """Return the number of examples needed for a `margin`, a `difference` or a `tolerance`.

    Args:
        accuracy: The true accuracy expected; of two models, the worse. 0.5 needs the most.
        margin: Half the width of a 95% interval for one model's accuracy.
        difference: A lead in accuracy that McNemar's test should find.
        disagreement: The share of examples on which just one of the two is right. By default,
            that of models which err independently.
        power: The chance of finding the lead; 0.8 by default.
        tolerance: The most that the best of `models` may flatter itself, on average.
        models: How many will be compared.
    """
    asked = Plan.parse(locals())
    found = dict(asked)
    if not (asked.margin or asked.difference or asked.tolerance or asked.models):
        raise InputError("Ask with --margin, with --difference, or with --tolerance and --models.")
    needs = {"disagreement": "difference", "power": "difference"}
    for name, partner in (needs | {"tolerance": "models", "models": "tolerance"}).items():
        if found[name] and not found[partner]:
            raise InputError(f"{flag(name)} needs {flag(partner)} too.")

    accuracy = asked.accuracy
    if asked.margin:
        found["test_examples"] = _test_examples(accuracy, asked.margin)
    if asked.difference:
        found["power"] = power = asked.power or 0.8
        found["disagreement"] = rate = _disagreement(accuracy, asked.difference, asked.disagreement)
        found["paired_examples"] = _paired_examples(asked.difference, rate, power)
    if asked.tolerance and asked.models:
        found["validation_examples"] = _validation_examples(asked.models, accuracy, asked.tolerance)
    return asked.model_copy(update=found)


def _n_correct(score: float, n_examples: int) -> int:
    """Return the fewest right answers that reach `score`, which may be rounded, as 0.667 is."""
    decimals = max(3, -int(Decimal(repr(score)).as_tuple().exponent))
    nearest = round(score * n_examples)
    spelled = math.isclose(round(nearest / n_examples, decimals), score, rel_tol=1e-12)
    return nearest if spelled else math.ceil(score * n_examples)


def _test_examples(accuracy: float, margin: float) -> int:
    """Return the first size, from the normal formula up, with an exact coverage of 95%."""

    def coverage(n: int) -> float:
        fewest = math.ceil(n * (accuracy - margin) - 1e-9)
        most = math.floor(n * (accuracy + margin) + 1e-9)
        return chance_of_best(1, n, accuracy, fewest) - chance_of_best(1, n, accuracy, most + 1)

    start = math.ceil(Z**2 * accuracy * (1 - accuracy) / margin**2)
    return next(n for n in itertools.count(start) if coverage(n) >= 0.95)


def _paired_examples(difference: float, disagreement: float, power: float) -> int:
    """Return the size for McNemar's two-sided test at 5%, by the normal approximation."""
    null_sd, true_sd = math.sqrt(disagreement), math.sqrt(max(0, disagreement - difference**2))
    return math.ceil(((Z * null_sd + scipy.special.ndtri(power) * true_sd) / difference) ** 2)


def _validation_examples(n_models: int, accuracy: float, tolerance: float) -> int:
    """Return the smallest size at which the best model's mean optimism is within `tolerance`."""

    def is_enough(n: int) -> bool:
        return bool(expected_best(n_models, n, accuracy) - accuracy <= tolerance)

    most = math.ceil(math.log(n_models) / (2 * tolerance**2))  # By Hoeffding's lemma.
    return 1 + bisect_left(range(1, most), True, key=is_enough)


def _disagreement(worse: float, difference: float, given: float | None) -> float:
    """Return the `given` rate if it is possible, or by default that of independent errors."""
    better = worse + difference
    if better > 1 + 1e-12:
        raise InputError(f"accuracy + difference = {better:g}: should be at most 1. Lower one.")
    most = min(worse + better, 2 - worse - better)
    if given is not None and not difference <= given <= most + 1e-12:
        raise InputError(
            f"disagreement={given:g}: should be between {difference:g} and {most:g} for models "
            f"of accuracy {worse:g} and {better:g}."
        )
    return given or worse * (1 - better) + better * (1 - worse)
