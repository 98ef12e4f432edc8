"""Write the published JSON Schemas into the directory given on the command line."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

from lls48.schema import Checksums, Clip, DatasetCard, PredictionFile, Procedure, Result, Vocabulary
from lls48.schema.comparison import Comparison

SCHEMA_DIALECT = "https://json-schema.org/draft/2020-12/schema"
PUBLISHED_MODELS: dict[str, type[BaseModel]] = {
    "checksums": Checksums,
    "clip": Clip,
    "comparison": Comparison,
    "dataset": DatasetCard,
    "predictions": PredictionFile,
    "procedure": Procedure,
    "result": Result,
    "vocabulary": Vocabulary,
}


def write_schemas(output_directory: Path) -> None:
    """Write `NAME.schema.json` for each of `PUBLISHED_MODELS`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, model in PUBLISHED_MODELS.items():
        text = json.dumps({"$schema": SCHEMA_DIALECT} | model.model_json_schema(), indent=2)
        (output_directory / f"{name}.schema.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
