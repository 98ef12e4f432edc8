"""The JSON files of a dataset in the plain layout."""

import hashlib
from collections import Counter
from typing import Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from lls48.schema.base import Name, Record, RelativePath, Sha256
from lls48.schema.vocabulary import Vocabulary


class FoldCases(Record):
    """The training, validation and test cases of one model."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    train: tuple[Name, ...] = ()
    validation: tuple[Name, ...] = ()
    test: tuple[Name, ...] = ()


class Split(FoldCases):
    """Cross-validation `folds`, or fixed `train`, `validation` and `test` cases.

    With both `folds` and `test`, each model validates on its fold, and all share the test cases.
    """

    folds: tuple[tuple[Name, ...], ...] = ()
    """The held-out cases of each fold. Fold indices start at 0."""

    @model_validator(mode="after")
    def _validate_cases(self) -> Self:
        fixed_cases = self.train + self.validation + self.test
        is_valid = not (self.train or self.validation) if self.folds else bool(fixed_cases)
        if not is_valid:
            raise ValueError("a split has either folds, or train, validation and test cases")
        counts = Counter(case.casefold() for cases in (fixed_cases, *self.folds) for case in cases)
        if duplicates := [case for case, count in counts.items() if count > 1]:
            raise ValueError(f"case {duplicates[0]!r} is listed twice, but must be in one subset")
        return self

    @property
    def is_cross_validation(self) -> bool:
        """Whether each fold is a test set."""
        return bool(self.folds) and not self.test

    def get_fold_cases(self) -> list[FoldCases]:
        """Return the cases of each model to train. Training cases are in the order of `folds`."""
        if not self.folds:
            return [FoldCases(train=self.train, validation=self.validation, test=self.test)]
        return [
            FoldCases(
                train=sum(self.folds[:fold_index] + self.folds[fold_index + 1 :], ()),
                validation=held_out_cases if self.test else (),
                test=self.test or held_out_cases,
            )
            for fold_index, held_out_cases in enumerate(self.folds)
        ]


class DatasetCard(Record):
    """The content of `dataset.json`: a dataset's metadata, vocabulary and splits."""

    format_version: Literal[1] = 1
    name: Name
    licence: str = ""
    citation: str = ""
    vocabulary: Vocabulary
    splits: dict[Name, Split] = Field(default={})
    """Keyed by name. The default split is the first cross-validation, otherwise the first."""


class FileChecksum(Record):
    """The size and SHA-256 of one file."""

    model_config = ConfigDict(extra="ignore")

    path: RelativePath
    size_bytes: NonNegativeInt
    sha256: Sha256

    @classmethod
    def from_content(cls, path: str, content: bytes) -> Self:
        """Compute the checksum of a file whose `content` is in memory."""
        return cls(path=path, size_bytes=len(content), sha256=hashlib.sha256(content).hexdigest())


class Checksums(Record):
    """The content of `checksums.json`, which has the format of LLS48's manifest."""

    model_config = ConfigDict(extra="ignore")

    files: tuple[FileChecksum, ...]
