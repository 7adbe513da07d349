"""AdaBoost by brute force, straight from its definition and sharing no code with the product."""

import math
from itertools import pairwise

TIE = 1e-11


def candidates(column, labels, weights):
    """Every stump on one column, as the vote that it gives each row."""
    if any(isinstance(cell, str) for cell in column):
        balance = {}
        for cell, label, weight in zip(column, labels, weights, strict=True):
            balance[cell] = balance.get(cell, 0) + label * weight
        yield [1 if balance[cell] >= -TIE / 100 else -1 for cell in column]
        return
    distinct = sorted({cell for cell in column if cell is not None})
    for low, high in pairwise(distinct):
        for missing in (-1, 1):
            for polarity in (1, -1):
                sides = [
                    missing if x is None else 1 if x > (low + high) / 2 else -1 for x in column
                ]
                yield [polarity * side for side in sides]
    if None in column:
        for polarity in (1, -1):
            yield [polarity if cell is None else -polarity for cell in column]


def adaboost_scores(columns, labels, rounds, rate=1.0):
    weights, scores = [1 / len(labels)] * len(labels), [0.0] * len(labels)
    for _ in range(rounds):
        stumps = [votes for column in columns for votes in candidates(column, labels, weights)]
        stumps += [[1] * len(labels), [-1] * len(labels)]
        errors = [
            math.fsum(
                w for w, vote, label in zip(weights, votes, labels, strict=True) if vote != label
            )
            for votes in stumps
        ]
        least = min(errors)
        error, votes = next(
            pair for pair in zip(errors, stumps, strict=True) if pair[0] <= least + TIE / 2
        )
        if error >= 0.5 - TIE / 2:
            break
        floored = max(error, 1e-10)
        alpha = rate * math.log((1 - floored) / floored) / 2
        scores = [score + alpha * vote for score, vote in zip(scores, votes, strict=True)]
        if error < 1e-10:
            break
        weights = [
            w * math.exp(-alpha * y * v) for w, y, v in zip(weights, labels, votes, strict=True)
        ]
        total = math.fsum(weights)
        weights = [weight / total for weight in weights]
    return scores
