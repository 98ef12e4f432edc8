"""The classes of each level of the label hierarchy."""

__lazy_modules__ = ["numpy", "numpy.typing"]

from collections import Counter
from collections.abc import Iterable
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, model_validator

from lls48.errors import ConfigurationError
from lls48.schema.base import Name, Record

WorkflowLevel = Literal["phase", "step", "task"]
LevelName = Literal["phase", "step", "task", "triplet"]
Component = Literal["i", "v", "t", "iv", "it", "vt", "ivt"]
"""A triplet's instrument (`i`), verb (`v`) or target (`t`), or a combination of them."""

COMPONENTS: tuple[Component, ...] = ("i", "v", "t", "iv", "it", "ivt")
"""The components that papers report."""

MAX_CLASSES = 10_000


def normalize_level_name(name: str) -> str:
    """Convert a user's spelling of a level: `Steps` to `step`, and `Action` to `triplet`."""
    singular_name = name.lower().removesuffix("s")
    return "triplet" if singular_name == "action" else singular_name


def _check_unique_names(names: Iterable[str]) -> None:
    counts = Counter(name.casefold() for name in names)
    if duplicates := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"two classes are named {duplicates[0]!r}")


class Level(Record):
    """The classes of a phase, step or task level."""

    classes: tuple[Name | None, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    """The class names, by class index. Null for an unnamed class."""
    multi_label: bool = False
    """Whether a frame can have several classes."""

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        _check_unique_names(name for name in self.classes if name)
        for class_index, name in enumerate(self.classes):
            if name and name.isdecimal() and int(name) != class_index:
                raise ValueError(
                    f"class {class_index} is named {name}, which would be read as a class index"
                )
            if name and self.multi_label and name.casefold() == "none":
                raise ValueError("`none` means no class, so it cannot be a class name")
        return self


class Triplet(Record):
    """One action class, defined by the class indices of its instrument, verb and target."""

    instrument: NonNegativeInt
    verb: NonNegativeInt
    target: NonNegativeInt
    null: bool = False
    """Whether the instrument is visible but performs no action of the vocabulary."""


class Actions(Record):
    """The classes of the action level: triplets of instrument, verb and target."""

    instruments: tuple[Name, ...]
    verbs: tuple[Name, ...]
    targets: tuple[Name, ...]
    triplets: tuple[Triplet, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    pair_numbers: dict[Literal["iv", "it"], tuple[NonNegativeInt, ...]] = Field(default={})
    """The publisher's pair index for each triplet, if it is not first × second's count + second."""

    @model_validator(mode="after")
    def _validate_triplets(self) -> Self:
        try:
            _check_unique_names(self.names())
        except IndexError:
            raise ValueError("a triplet's instrument, verb or target is not listed") from None
        for component, pair_indices in self.pair_numbers.items():
            pairs = self._get_index_tuples(component)
            mapping_size = len(set(zip(pair_indices, pairs, strict=True)))
            if not len(set(pair_indices)) == len(set(pairs)) == mapping_size:
                raise ValueError(f"pair_numbers[{component!r}] must have one index for each pair")
        return self

    @property
    def non_null_mask(self) -> NDArray[np.bool_]:
        """A `[triplet_count]` array that is false for each null triplet."""
        return np.array([not triplet.null for triplet in self.triplets])

    def get_component_indices(self, component: Component) -> tuple[int, ...]:
        """Return the class index in `component` of each triplet. Pair indices can have gaps."""
        if component == "ivt":
            return tuple(range(len(self.triplets)))
        if (component == "iv" or component == "it") and component in self.pair_numbers:
            return self.pair_numbers[component]
        index_tuples = self._get_index_tuples(component)
        if len(component) == 1:
            return tuple(index for (index,) in index_tuples)
        stride = len(self.verbs if component == "iv" else self.targets)
        return tuple(first * stride + second for first, second in index_tuples)

    def names(self, component: Component = "ivt") -> tuple[str, ...]:
        """Return the class names of `component`, in order of class index.

        A pair or a triplet is named like `grasper, retract, gallbladder`. Only the pairs that
        occur in a triplet are included.
        """
        names_by_letter = {"i": self.instruments, "v": self.verbs, "t": self.targets}
        if component in names_by_letter:
            return names_by_letter[component]
        class_indices = self.get_component_indices(component)
        tuples_by_class = dict(zip(class_indices, self._get_index_tuples(component), strict=True))
        return tuple(
            ", ".join(
                names_by_letter[letter][index]
                for letter, index in zip(component, index_tuple, strict=True)
            )
            for _, index_tuple in sorted(tuples_by_class.items())
        )

    def has_same_triplets(self, other: "Actions") -> bool:
        """Return whether `other` has the same triplet indices, regardless of class names."""
        return self.triplets == other.triplets

    def _get_index_tuples(self, component: Component) -> list[tuple[int, ...]]:
        """Return, for each triplet, the class index of each letter of `component`."""
        indices_by_letter = [
            {"i": triplet.instrument, "v": triplet.verb, "t": triplet.target}
            for triplet in self.triplets
        ]
        return [tuple(indices[letter] for letter in component) for indices in indices_by_letter]


class Vocabulary(Record):
    """The label hierarchy, from coarse to fine. A dataset has any subset of its levels."""

    phase: Level | None = None
    step: Level | None = None
    task: Level | None = None
    actions: Actions | None = None

    @property
    def levels(self) -> tuple[LevelName, ...]:
        """The names of the defined levels, from coarse to fine."""
        definitions = (self.phase, self.step, self.task, self.actions)
        named_definitions = zip(get_args(LevelName), definitions, strict=True)
        return tuple(name for name, definition in named_definitions if definition)

    def names(self, level: LevelName) -> tuple[str, ...]:
        """Return the class names of `level`, by class index. An unnamed class is like `step 3`.

        Raises:
            ConfigurationError: If the vocabulary does not define `level`.
        """
        if level not in self.levels:
            raise ConfigurationError(
                f"The vocabulary has no level {level!r}, only {', '.join(self.levels)}."
            )
        if level == "triplet" and self.actions:
            return self.actions.names()
        class_names = getattr(self, level).classes
        return tuple(name or f"{level} {index}" for index, name in enumerate(class_names))

    def is_multi_label(self, level: LevelName) -> bool:
        """Return whether a frame can have several classes of `level`."""
        return level == "triplet" or bool(getattr(self, level).multi_label)
