"""LogitBoost and regression from their formulas, a row at a time, sharing no code with the product.

It covers one score, up to 3,000 rows of equal weight, and features that are categories or numbers
with at least three values.
"""

import math

# Curvature added to a split and to a category, the share of all curvature added to a split, and
# the evidence that halves a step.
DAMPING = {"log_loss": (1, 8, 0, 3), "squared": (4, 20, 0.2, 1)}


def scores(columns, targets, loss, rounds):
    """Each row's logit, or predicted amount."""
    mean = sum(targets) / len(targets)
    sums = [math.log(mean / (1 - mean)) if loss == "log_loss" else mean] * len(targets)
    for _ in range(rounds):
        for column in columns:
            step = feature_step(column, targets, sums, loss)
            sums = [total + step[cell] for total, cell in zip(sums, column, strict=True)]
    return sums


def feature_step(column, targets, sums, loss):
    g, h, v = (dict.fromkeys(column, 0.0) for _ in range(3))
    for cell, y, total in zip(column, targets, sums, strict=True):
        p = 1 / (1 + math.exp(-total)) if loss == "log_loss" else total
        g[cell] += y - p
        h[cell] += p * (1 - p) if loss == "log_loss" else 1
        v[cell] += p * (1 - p) if loss == "log_loss" else (y - p) ** 2
    level = sum(g.values()) / (sum(h.values()) + 1)
    g = {cell: g[cell] - h[cell] * level for cell in g}
    noise = sum(v.values()) / sum(h.values())
    ordered = sorted(cell for cell in g if isinstance(cell, int | float))
    step = separate_steps([cell for cell in g if cell not in ordered], g, h, noise, loss)
    if ordered:
        step |= ordered_steps(ordered, g, h, v, loss)
    cap = 2 if loss == "log_loss" else math.inf
    return {cell: max(-cap, min(cap, step[cell] + level / 2)) for cell in step}


def separate_steps(cells, g, h, noise, loss):
    damped = {cell: h[cell] + DAMPING[loss][1] for cell in cells}
    evidence = sum(g[cell] ** 2 / damped[cell] for cell in cells) / noise
    freedom = sum(h[cell] / damped[cell] for cell in cells)
    return {cell: g[cell] / damped[cell] * evidence / (evidence + freedom) for cell in cells}


def ordered_steps(cells, g, h, v, loss):
    row, _, tail, halving = DAMPING[loss]
    G, H, V = (sum(sums[cell] for cell in cells) for sums in (g, h, v))
    jumps, evidences = [], []
    for cut in range(1, len(cells)):
        g_below, h_below, v_below = (sum(sums[cell] for cell in cells[:cut]) for sums in (g, h, v))
        share = h_below / H
        pull, information = share * G - g_below, h_below * (1 - share)
        variance = (1 - share) ** 2 * v_below + share**2 * (V - v_below) + V / H
        jumps.append(pull / (information + row + tail * H))
        evidences.append(jumps[-1] * pull / (variance / (information + 1)))
    weights = [z**1.5 / sum(other**1.5 for other in evidences) for z in evidences]
    strength = sum(w * z for w, z in zip(weights, evidences, strict=True))
    jumps = [w * jump for w, jump in zip(weights, jumps, strict=True)]
    shape = {cell: sum(jumps[:i]) for i, cell in enumerate(cells)}
    centre = sum(shape[cell] * h[cell] for cell in cells) / H
    shape = {cell: height - centre for cell, height in shape.items()}
    bend = sum(shape[cell] ** 2 * h[cell] for cell in cells) + row * sum(map(abs, jumps)) ** 2
    length = sum(shape[cell] * g[cell] for cell in cells) / bend * strength / (strength + halving)
    steps = {}
    for cell in cells:
        left = g[cell] - shape[cell] * length * h[cell]
        spike = left / (h[cell] + row / 2)
        noise = 1 if loss == "log_loss" else 4 * max(V / H, v[cell] / h[cell])
        standing = max(0, min(1, spike * left / (noise * 12) - 1))
        steps[cell] = shape[cell] * length + spike * standing / 2
    return steps
