"""Generate the CLI, Python API and settings reference pages from the source code.

Run `make docs`, or `python -m scripts.generate_reference`.
"""

from pathlib import Path

from scripts.reference.api_page import render_api_page
from scripts.reference.cli_page import render_cli_page
from scripts.reference.settings_page import render_settings_page

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "docs" / "reference"
RENDERERS_BY_FILE_NAME = {
    "cli.md": render_cli_page,
    "python-api.md": render_api_page,
    "settings.md": render_settings_page,
}


def write_reference_pages() -> None:
    """Write every generated page into `docs/reference/`."""
    for file_name, render_page in RENDERERS_BY_FILE_NAME.items():
        (REFERENCE_DIRECTORY / file_name).write_text(render_page(), encoding="utf-8")


if __name__ == "__main__":
    write_reference_pages()
