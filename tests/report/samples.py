"""Awkward tables and documents, and ways to look inside a plot."""

import uuid
from xml.etree import ElementTree

from tests.client import TEXTBOOK

LONG = "start_" + "very_long_" * 40 + "end"
NAMES = [
    "<script>alert(1)</script>",
    "$\\frac{a$ & ]]>",
    "好感度",
    'it\'s `touch made` $(touch made) "!!" \\',
    "nul\0bell\a\nline\ufffe",
    LONG,
]


def hostile_table():
    """Each feature alone decides one row, so all are used. The first is categorical."""
    rows = range(2 * len(NAMES))
    table = {name: [int(row == j) for row in rows] for j, name in enumerate(NAMES)}
    table[NAMES[0]] = ["</svg><img src=x>" if row else "_$x^$" for row in rows]
    return table | {"y": ["<b>是</b>" if row < len(NAMES) else "_$no$" for row in rows]}


def imported(client, columns, stumps, classes=(0, 1), **changes):
    """Store a bare LogitBoost document: no curve, no diagnostics, no figures."""
    bare = {"basis": "unknown", "rows": 0}
    document = client.document(client.train(TEXTBOOK, n_estimators=1)) | {
        "id": uuid.uuid4().hex,
        "algorithm": "logitboost",
        "classes": list(classes),
        "columns": columns,
        "features": [column["name"] for column in columns],
        "feature_types": {column["name"]: column["type"] for column in columns},
        "stumps": stumps,
        "n_stumps": len(stumps),
        "intercept": [0.0] * (len(classes) if len(classes) > 2 else 1),
        "learning_curve": [],
        "diagnostics": None,
        "metrics": {"held_out": None, "training": bare, "baseline": bare},
    }
    response = client.http.post("/models", json=document | changes)
    assert response.status_code == 201, response.text
    return response.json()


def column(name, edges, type="number", **more):
    shares = [1 / (len(edges) + 1)] * (len(edges) + 1)
    return {"name": name, "type": type, "edges": edges, "shares": shares, "missing_share": 0} | more


def plot(client, model, kind, **params):
    return client.http.get(f"/models/{model['id']}/plots/{kind}", params=params)


def texts(response):
    """The text of an SVG answer, which must be well-formed XML."""
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    return [node.text for node in ElementTree.fromstring(response.content).findall(".//{*}text")]
