"""Read the data files that are installed with the package."""

import json
from importlib import resources
from typing import Any


def load_json_resource(name: str) -> Any:
    """Parse the JSON file `lls48/resources/<name>`."""
    return json.loads((resources.files("lls48") / "resources" / name).read_bytes())
