"""What each page says of the answers to its examples. `answers` are the JSON objects printed."""

import json
import sqlite3
from contextlib import closing

import pandas as pd


def having(answers, key):
    return [answer[key] for answer in answers if key in answer]


def readme(answers, folder):
    ((prediction,),) = having(answers, "predictions")
    assert (prediction["label"], len(prediction["reasons"])) == ("Gentoo", 3)
    assert answers[0]["metrics"]["held_out"]["accuracy"] > 0.95


def usage(answers, folder):
    (segments,), (history,) = having(answers, "segments"), having(answers, "items")[1:]
    assert {segment["value"] for segment in segments} == {"Adelie", "Chinstrap", "Gentoo"}
    assert having(answers, "verdict") == ["stable"]
    assert having(answers, "production") == [1]
    assert [event["version"] for event in history if event["alias"]] == [1, 2, 1]
    assert (answers[-1]["name"], answers[-1]["version"]) == ("sex", 3)


def scoring(answers, folder):
    ((prediction,),), (outputs,) = having(answers, "predictions"), having(answers, "outputs")
    assert [prediction["label"]] == outputs[0]["data"] == ["female"]
    assert list(prediction["probabilities"].values()) == outputs[1]["data"]
    scored = pd.read_csv(folder / "scored.csv")
    assert (len(scored), *scored.columns[[0, 1, -1]]) == (344, "island", "label", "error")


def walkthrough(answers, folder):
    (trace,), (predictions,) = having(answers, "trace"), having(answers, "predictions")
    assert [round(own["alpha"], 4) for own in trace] == [0.4236, 0.6496, 0.752]
    assert [own["wrong"] for own in trace] == [[6, 7, 8], [3, 4, 5], []]
    assert [round(p["score"], 4) for p in predictions] == [0.3213, -0.526, 0.978, -0.3213]
    assert [round(answers[-1]["staged"][k]["accuracy"] * 120) for k in (0, 1, 14)] == [92, 87, 118]


def credit(answers, folder):
    assert answers[0]["metrics"]["test"]["gini"] > 0.4
    card = pd.read_csv(folder / "scorecard.csv")
    assert "special 999" in card["bin"].tolist()
    assert card.groupby("feature").size().max() <= 7
    ((applicant,),), (comparison,) = having(answers, "predictions"), having(answers, "comparison")
    assert (applicant["label"], applicant["reason_features"][0]) == ("yes", "months_in_arrears")
    assert comparison["against"] == answers[0]["id"]
    assert (having(answers, "rows")[0], having(answers, "alias")) == (500, ["production"] * 2)


def pages(answers, folder):
    assert "body_mass_g" in json.dumps(answers[0])
    assert "birds" in (folder / "report.html").read_text()
    assert "<svg" in (folder / "pair.svg").read_text()
    assert (folder / "boundary.png").read_bytes().startswith(b"\x89PNG")


def exports(answers, folder):
    with closing(sqlite3.connect(":memory:")) as database:
        birds = pd.read_csv(folder / "examples/penguins.csv")
        birds.to_sql("birds", database)
        scored = pd.read_sql((folder / "penguins.sql").read_text(), database)
    assert (scored["label"] == birds["species"]).mean() > 0.98
