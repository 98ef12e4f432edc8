"""The reference of the public Python API."""

import ast
import inspect
import pkgutil
from collections.abc import Iterator
from typing import get_args

import lls48
import lls48.errors
import lls48.schema
import lls48_baselines
from scripts.reference.markdown import format_page
from scripts.reference.source_rendering import format_docstring, format_signature, render_class


def list_api_sections() -> dict[str, list[str]]:
    """Return the import paths of the public API, by section title."""
    error_names = [name for name, _ in inspect.getmembers(lls48.errors, inspect.isclass)]
    return {
        "Datasets and evaluation": [
            *(f"lls48.{name}" for name in lls48.__all__),
            "lls48.datasets.cholec80.read_tools",
            "lls48.tables.find_time_column",
            "lls48.tables.read_seconds",
        ],
        "Training and inference": [f"lls48_baselines.{name}" for name in lls48_baselines.__all__],
        "Exceptions": [f"lls48.errors.{name}" for name in error_names if name != "InputError"],
        "Records": [f"lls48.schema.{name}" for name in lls48.schema.__all__],
        "Replacement for ivtmetrics": [
            "lls48.ivtmetrics.Recognition",
            "lls48.ivtmetrics.Disentangle",
        ],
        "Plug-in interface": [
            "lls48_baselines.recipe.Method",
            "lls48_baselines.recipe.ImageMethod",
            "lls48_baselines.recipe.Stage",
            "lls48_baselines.recipe.Engine",
            "lls48_baselines.recipe.Lesson",
            "lls48_baselines.recipe.Objective",
            "lls48_baselines.recipe.TrainingData",
            "lls48_baselines.stages.OnFrames",
            "lls48_baselines.stages.Classify",
            "lls48_baselines.stages.Extract",
            "lls48_baselines.stages.features_of",
            "lls48_baselines.stages.OnVideos",
            "lls48_baselines.schedule.Schedule",
            "lls48_baselines.data.output_spec.Target",
            "lls48_baselines.nn.backbones.ImageSettings",
            "lls48_baselines.nn.backbones.preset_basics",
            "lls48_baselines.nn.frame_model.FrameModel",
            "lls48_baselines.methods.workflow_base.WorkflowMethod",
        ],
        "Dataset readers": ["lls48.datasets.reader.DatasetReader"],
    }


def render_api_member(import_path: str) -> Iterator[str]:
    """Yield the Markdown blocks of a class, function, `Literal` alias or constant."""
    member = pkgutil.resolve_name(import_path)
    yield f"### {import_path}"
    if not (inspect.isclass(member) or inspect.isfunction(member)):
        if choices := get_args(member):
            yield "One of " + ", ".join(f"`{choice!r}`" for choice in choices) + "."
        elif import_path.endswith("__version__"):
            yield "The installed version, as a string."
        else:
            yield f"`{member!r}`"
        return
    (node,) = ast.parse(inspect.getsource(member)).body
    if isinstance(node, ast.ClassDef):
        yield from render_class(node)
    elif isinstance(node, ast.FunctionDef):
        yield format_signature(node, node.name)
        yield format_docstring(ast.get_docstring(node))


def render_api_page() -> str:
    """Render the signatures and docstrings of the public API."""
    sections = list_api_sections()
    blocks = [
        "[Using lls48 from Python](../guides/python.md) has examples.",
        "\n".join(f"- [{title}](#{title.lower().replace(' ', '-')})" for title in sections),
    ]
    for title, import_paths in sections.items():
        blocks.append(f"## {title}")
        for import_path in import_paths:
            blocks.extend(render_api_member(import_path))
    return format_page("Python API reference", blocks)
