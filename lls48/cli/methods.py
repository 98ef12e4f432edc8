"""`lls48 methods`."""

__lazy_modules__ = ["lls48.cli.output", "lls48_baselines.methods.catalog"]

import json

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.cli.output import print_table
from lls48_baselines.methods.catalog import describe_methods


def methods(as_json: options.Json = False) -> None:
    """List the reference models, and how they deviate from their papers."""
    require_extra("baselines")
    descriptions = describe_methods()
    if as_json:
        print(json.dumps([method.to_json_object() for method in descriptions], indent=1))
        return
    rows = [
        [
            method.name,
            method.paper,
            ", ".join(method.levels),
            "yes" if method.is_causal else "no",
            f"{method.parameter_count / 1e6:.1f} M",
        ]
        for method in descriptions
    ]
    print_table(["Method", "Paper", "Levels", "Causal", "Size"], rows, text_column_count=4)
    print("Size is the parameter count for inference, with the paper preset on Cholec's classes.")
    for method in descriptions:
        print(f"\n{method.name}: {method.summary}", *method.deviations, sep="\n  - ")
