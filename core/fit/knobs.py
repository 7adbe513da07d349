from typing import Any

K: dict[str, Any] = {"log": ""}
