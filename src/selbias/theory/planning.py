"""How many examples are enough."""

import math
from bisect import bisect_left
from itertools import count

import scipy

from selbias.theory.best_of_many import chance_of_best, expected_best

Z = 1.959963984540054
"""A standard normal lies within this of zero 95% of the time."""


def examples_for_margin(accuracy: float, margin: float) -> int:
    """The first size, from the normal formula up, at which a wider miss has at most 5% chance."""

    def within(n: int) -> float:
        fewest = math.ceil(n * (accuracy - margin) - 1e-9)
        most = math.floor(n * (accuracy + margin) + 1e-9)
        return chance_of_best(1, n, accuracy, fewest) - chance_of_best(1, n, accuracy, most + 1)

    start = math.ceil(Z**2 * accuracy * (1 - accuracy) / margin**2)
    return next(n for n in count(start) if within(n) >= 0.95)


def examples_to_separate(difference: float, disagreement: float, power: float) -> int:
    """For McNemar's two-sided test at 5%, by the normal approximation.

    One example's difference in score has variance `disagreement` if the models are equally good,
    and `difference` squared less if not.
    """
    spread = math.sqrt(max(0, disagreement - difference**2))
    needed = Z * math.sqrt(disagreement) + scipy.special.ndtri(power) * spread
    return math.ceil((needed / difference) ** 2)


def examples_for_optimism(n_models: int, accuracy: float, tolerance: float) -> int:
    """The fewest on which the best of independent, equal models is so close to its accuracy."""
    enough = math.ceil(math.log(n_models) / (2 * tolerance**2))  # By Hoeffding's lemma.
    return 1 + bisect_left(
        range(1, enough),
        True,
        key=lambda n: expected_best(n_models, n, accuracy) - accuracy <= tolerance,
    )
