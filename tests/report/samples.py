"""Awkward tables and documents, and ways to look inside a plot."""

import base64
import io
import re
import uuid
from xml.etree import ElementTree

import numpy as np
from matplotlib.image import imread

from core.model.compile import Compiler
from core.model.document import Model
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


def shop_table(rows=1_500):
    """Sales by the day. The mall is busy at weekends, and the kiosk's buyers mind the price."""
    rng = np.random.default_rng(0)
    days = np.datetime64("2022-01-01") + rng.integers(0, 700, rows)
    weekend, hours = ~np.is_busday(days), rng.integers(4, 12, rows)
    shop, price = rng.choice(["kiosk", "mall", "office"], rows), rng.integers(1, 9, rows)
    rate = np.exp(weekend * (0.5 + (shop == "mall")) - 0.2 * price * (shop == "kiosk"))
    price[::10], rate[::10] = 999, rate[::10] * 2
    table = {"day": days.astype(str), "shop": shop, "price": price, "hours": hours}
    return table | {"y": rng.poisson(3 * rate * hours)}


def imported(client, columns, stumps, classes=(0, 1), **changes):
    """Store a bare LogitBoost document: no curve, no diagnostics, no figures."""
    bare = {"basis": "unknown", "rows": 0}
    document = client.document(client.train(TEXTBOOK, n_estimators=1)) | {
        "id": uuid.uuid4().hex,
        "algorithm": "logitboost",
        "classes": list(classes),
        "threshold": 0.5 if len(classes) == 2 else None,
        "score_shares": None,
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
    document |= changes
    # Or the store would take the document for an edited one, and drop its record.
    document["fingerprint"] = Compiler(Model.model_validate(document)).fingerprint()
    response = client.http.post("/models", json=document)
    assert response.status_code == 201, response.text
    return response.json()


def column(name, edges, type="number", **more):
    shares = [1 / (len(edges) + 1)] * (len(edges) + 1)
    return {"name": name, "type": type, "edges": edges, "shares": shares, "missing_share": 0} | more


def plot(client, model, kind, **params):
    return client.http.get(f"/models/{model['id']}/plots/{kind}", params=params)


def pixels(response):
    """The picture inside an SVG answer, the lowest row first."""
    data = re.search(r'base64,([^"]+)"', response.text)[1]
    return imread(io.BytesIO(base64.b64decode(data)))


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def texts(response):
    """The text of an SVG answer, which must be well-formed XML."""
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    return [node.text for node in ElementTree.fromstring(response.content).findall(".//{*}text")]
