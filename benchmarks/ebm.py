"""The accuracy suite against InterpretML's EBM, which takes far longer than all the other peers."""

from benchmarks import fitters
from benchmarks.accuracy import TABLES, compare, read_tables

TOO_SLOW = {"adult", "late_flights", "letter"}


def run(scratch, folder):
    def sides(server):
        return {
            "`logitboost`": fitters.ours(server, algorithm="logitboost"),
            "EBM": fitters.ebm_default,
        }

    compare(scratch, read_tables(folder, [name for name in TABLES if name not in TOO_SLOW]), sides)
