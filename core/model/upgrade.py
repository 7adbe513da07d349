"""Documents of format 1, as format 2. Nothing else knows of the older format."""

from typing import Any


def upgrade(document: dict[str, Any]) -> dict[str, Any]:
    """Its `fingerprint` is left empty, for the caller to fill once the document is validated."""
    classes = document.get("classes")
    gained: dict[str, Any] = {
        "pairs": [],
        "loss": "log_loss" if classes else "squared",
        "fingerprint": "",
    }
    if isinstance(classes, list) and len(classes) == 2:
        gained["threshold"] = 0.5
    return document | gained | {"format_version": 2}
