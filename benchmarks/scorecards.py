"""Short scorecards beside optbinning's, on the folds of the accuracy suite."""

import warnings

import numpy as np

from benchmarks import fitters
from benchmarks.accuracy import folds, read_tables, warm_up
from benchmarks.measure import header, row
from tests.servers import Server

NAMES = ["adult", "bank_marketing", "german_credit", "taiwan_credit", "telco_churn"]


def run(scratch, folder):
    warnings.simplefilter("ignore")
    header("Table", "stumpboost", "optbinning")
    ratios = []
    with Server(scratch) as server:
        warm_up(server)
        short = fitters.ours(server, algorithm="logitboost", max_steps=6, min_share=0.05)
        for name, table in read_tables(folder, NAMES).items():
            ours, theirs = (folds(fit, *table) for fit in (short, fitters.optbinning_scorecard))
            row(name, *(f"{own}, {own.size:.0f} rows" for own in (ours, theirs)))
            ratios.append((ours.loss / theirs.loss, ours.seconds / theirs.seconds))
    row(
        "Loss and CPU time against optbinning",
        "{:.3f}, {:.2f}".format(*np.exp(np.log(ratios).mean(axis=0))),
        "",
    )
