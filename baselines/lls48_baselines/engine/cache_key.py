"""Identify a stage by all that its output depends on. Users' runs store these keys."""

import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from lls48.utils.hashing import hash_text
from lls48_baselines.config import MethodSettings
from lls48_baselines.engine.source_hash import hash_plug_in_source
from lls48_baselines.recipe import CACHE_KEY, Fingerprinted, Stage

CACHE_VERSION = 1
"""Raise this when stored outputs become invalid. Other random draws alone do not require it."""
DIGEST_LENGTH = 16


def compute_cache_key(stage: Stage, settings: MethodSettings) -> str:
    """Return the name of the stage's directory: its own name, and a hash of its inputs."""
    digest = hash_text(json.dumps(serialize_inputs(stage, settings), sort_keys=True))
    return f"{stage.name}-{digest[:DIGEST_LENGTH]}"


def serialize_inputs(stage: Stage, settings: MethodSettings) -> dict[str, Any]:
    """Return the stage's fields, and the settings that affect every stage, as JSON values."""
    stage_class = type(stage)
    return {
        "version": CACHE_VERSION,
        "kind": vars(stage_class).get("kind", stage_class.__name__),
        "seed": settings.seed,
        "precision": settings.precision,
        **_serialize_fields(stage, settings),
    }


def find_dependencies(value: Any) -> Iterator[Stage]:
    """Yield the stages among the fields of `value`, also inside tuples and dataclasses."""
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    for item in value if isinstance(value, tuple) else ():
        yield from [item] if isinstance(item, Stage) else find_dependencies(item)


def _serialize_fields(instance: Any, settings: MethodSettings) -> dict[str, Any]:
    values = {}
    for field in fields(instance):
        key = field.metadata.get(CACHE_KEY, field.name)
        values[key] = _serialize_value(getattr(instance, field.name), settings)
    return _add_source_hash(values, instance)


def _serialize_value(value: Any, settings: MethodSettings) -> Any:
    match value:
        case Stage():
            return compute_cache_key(value, settings)
        case Fingerprinted():
            return value.fingerprint
        case BaseModel():
            return _add_source_hash(value.model_dump(mode="json"), value)
        case _ if is_dataclass(value):
            return _serialize_fields(value, settings)
        case tuple():
            return [_serialize_value(item, settings) for item in value]
        case _:
            return value


def _add_source_hash(values: dict[str, Any], instance: object) -> dict[str, Any]:
    source_hash = hash_plug_in_source(instance)
    return values | {"plug-in source": source_hash} if source_hash else values
