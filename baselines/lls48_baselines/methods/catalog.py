"""Describe the methods without importing PyTorch.

Counting parameters means building every network, which takes seconds. The descriptions of the
built-in methods are therefore generated into `catalog.json`. After adding or changing one, run
`python -m lls48_baselines.methods.catalog`. A test fails while the file is out of date.
"""

__lazy_modules__ = [
    "lls48.datasets.catalog",
    "lls48.datasets.parsing.phase_files",
    "lls48_baselines.data.output_spec",
    "lls48_baselines.methods.registry",
    "lls48_baselines.recipe",
]

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from lls48.datasets.catalog import CHOLECT45, load_cholec_actions
from lls48.datasets.parsing.phase_files import CHOLEC80_VOCABULARY
from lls48_baselines.data.output_spec import Target
from lls48_baselines.methods import ENTRY_POINT_GROUP
from lls48_baselines.methods.registry import METHODS, load_all_methods
from lls48_baselines.recipe import Method

CATALOG_PATH = Path(__file__).with_suffix(".json")


@dataclass(frozen=True, kw_only=True)
class MethodInfo:
    """A method's class attributes, and its size.

    Attributes:
        parameter_count: The parameters used for inference, with the `paper` preset on the classes
            of CholecT45 or Cholec80.
    """

    name: str
    summary: str
    paper: str
    levels: tuple[str, ...]
    is_causal: bool
    is_from_description: bool
    deviations: tuple[str, ...]
    parameter_count: int

    @classmethod
    def from_method(cls, method: Method[Any]) -> Self:
        """Describe `method`, which builds its networks on the meta device."""
        vocabulary = CHOLEC80_VOCABULARY.model_copy(update={"actions": load_cholec_actions()})
        target = Target(vocabulary, "triplet" if "triplet" in method.levels else "phase")
        settings = method.preset("paper", CHOLECT45.name, {})
        return cls(
            name=method.name,
            summary=method.summary,
            paper=method.paper,
            levels=tuple(method.levels),
            is_causal=method.causal,
            is_from_description=method.is_from_description,
            deviations=tuple(method.deviations),
            parameter_count=method.count_parameters(settings, target),
        )

    @classmethod
    def from_json_object(cls, record: Mapping[str, Any]) -> Self:
        """Invert `to_json_object`."""
        return cls(
            name=record["name"],
            summary=record["summary"],
            paper=record["paper"],
            levels=tuple(record["levels"]),
            is_causal=record["causal"],
            is_from_description=record["from_description"],
            deviations=tuple(record["departures"]),
            parameter_count=record["parameters"],
        )

    def to_json_object(self) -> dict[str, object]:
        """Return an entry of `lls48 methods --json`, whose keys are a stable format."""
        return {
            "name": self.name,
            "summary": self.summary,
            "paper": self.paper,
            "levels": self.levels,
            "causal": self.is_causal,
            "from_description": self.is_from_description,
            "departures": self.deviations,
            "parameters": self.parameter_count,
        }


def describe_methods() -> list[MethodInfo]:
    """Describe the built-in methods, then any plug-ins. Only a plug-in makes this load PyTorch."""
    descriptions = list(describe_built_in_methods())
    if entry_points(group=ENTRY_POINT_GROUP):
        plug_ins = [method for name, method in load_all_methods().items() if name not in METHODS]
        descriptions += map(MethodInfo.from_method, plug_ins)
    return descriptions


@cache
def describe_built_in_methods() -> tuple[MethodInfo, ...]:
    """Read `catalog.json`."""
    return tuple(map(MethodInfo.from_json_object, json.loads(CATALOG_PATH.read_bytes())))


def generate_catalog() -> str:
    """Return what `catalog.json` should contain."""
    records = [MethodInfo.from_method(method).to_json_object() for method in METHODS.values()]
    return json.dumps(records, indent=1) + "\n"


if __name__ == "__main__":
    CATALOG_PATH.write_text(generate_catalog(), "utf-8", newline="\n")
