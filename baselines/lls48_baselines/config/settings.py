"""The base classes of all settings. An unknown key is an error, and is never ignored."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, cast, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from lls48.errors import ConfigurationError
from lls48.utils.serialization import translate_validation_errors
from lls48_baselines.config.suggestions import suggest_keys

Preset = Literal["paper", "cpu", "tiny"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


def parse_preset(name: str) -> Preset:
    """Return the preset called `name`, in any letter case, or raise `ConfigurationError`."""
    return cast(Preset, _parse_choice("preset", name, get_args(Preset)))


def parse_precision(name: str) -> Precision:
    """Return the precision called `name`, in any letter case, or raise `ConfigurationError`."""
    return cast(Precision, _parse_choice("precision", name, get_args(Precision)))


def _parse_choice(parameter: str, value: str, choices: tuple[str, ...]) -> str:
    if value.lower() not in choices:
        raise ConfigurationError(f"{parameter}={value!r} is not one of: {', '.join(choices)}.")
    return value.lower()


def _split_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [item.strip(" \"'").lower() for item in value.strip("[](){}").split(",")]


type CommaSeparatedTuple[Item] = Annotated[
    tuple[Item, ...], BeforeValidator(_split_commas), Field(min_length=1)
]
"""A non-empty tuple that also validates from text such as `4,5,6`."""


class Settings(BaseModel):
    """An immutable group of hyperparameters, which may contain other groups.

    Give each field an attribute docstring that starts with the standard term for it. That
    description appears in the manual, and lets an unknown key such as `lr` suggest the field.
    Field names are stored in `run.json` and hashed into stage keys: see `runs.migrations` before
    adding or renaming one.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _restore_none_literal(cls, value: object, info: ValidationInfo) -> object:
        """Undo `with_overrides`' conversion of `"none"` where it is one of a field's choices."""
        choices = get_args(cls.model_fields[str(info.field_name)].annotation)
        return "none" if value is None and "none" in choices else value

    def to_flat_dict(self) -> dict[str, Any]:
        """Return the JSON value of each setting by its dotted key, such as `teacher.epochs`."""
        return dict(_flatten(self.model_dump(mode="json")))

    def get_descriptions(self) -> dict[str, str]:
        """Return the description of each key of `to_flat_dict`, on one line. It may be empty."""
        descriptions: dict[str, str] = {}
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, Settings):
                nested = value.get_descriptions()
                descriptions |= {f"{name}.{key}": text for key, text in nested.items()}
            else:
                descriptions[name] = " ".join((field.description or "").split())
        return descriptions

    def with_overrides(self, overrides: Mapping[str, object]) -> Self:
        """Return a validated copy with some values replaced.

        Args:
            overrides: New values by dotted key. Strings are converted to the field's type, and
                `"none"` or `"null"` means `None`.

        Raises:
            ConfigurationError: If a key is unknown or a value is invalid.
        """
        valid_keys = self.to_flat_dict().keys()
        values = self.model_dump()
        for key, value in overrides.items():
            if key not in valid_keys:
                raise self._create_unknown_key_error(key)
            *group_names, field_name = key.split(".")
            group = values
            for group_name in group_names:
                group = group[group_name]
            group[field_name] = None if str(value).lower() in ("none", "null") else value
        with translate_validation_errors("A setting", ConfigurationError):
            return self.model_validate(values)

    def _create_unknown_key_error(self, key: str) -> ConfigurationError:
        message = f"Unknown setting {key!r}."
        if suggestions := suggest_keys(key, self.get_descriptions()):
            message += f" Did you mean {' or '.join(suggestions)}?"
        return ConfigurationError(
            message, hint="`lls48 train METHOD --dry-run` lists all settings."
        )


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


class MethodSettings(Settings):
    """The settings that every method has."""

    seed: NonNegativeInt = 0
    """Random seed for weight initialization, batch order, augmentation and dropout."""
    validation_cases: NonNegativeInt = 0
    """Number of training cases held out as a validation set to select the best epoch. At most a
    quarter are taken, and a split's own validation cases take precedence. With 0, the last epoch
    is kept."""
    smooth: PositiveInt | Literal["clip"] = 1
    """Smoothing window of the predicted probabilities: the length in frames of a centered moving
    average, or `clip` for the mean over each clip. 1 disables smoothing."""
    precision: Precision = "auto"
    """Mixed precision (AMP) data type, or `fp32` for none. `auto` selects the device's fastest."""
    compile: bool | Literal["auto"] = "auto"
    """Whether to use `torch.compile`. `auto` compiles only long stages on CUDA."""
