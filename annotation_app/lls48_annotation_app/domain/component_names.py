"""Collect the instrument, verb or target names of a triplet vocabulary."""

from collections.abc import Iterable

from lls48.datasets.parsing.class_lookup import normalize_class_name


class ComponentNames:
    """An append-only list of names, in which spellings that normalize alike share one index."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = tuple(names)
        self._indices: dict[str, int] = {}
        for index, name in enumerate(self.names):
            self._indices.setdefault(normalize_class_name(name), index)

    def add_name(self, name: str) -> int:
        """Return the index of `name`, appending it if it is new."""
        index = self._indices.setdefault(normalize_class_name(name), len(self.names))
        if index == len(self.names):
            self.names += (name,)
        return index
