"""Check that an optional extra is installed, so that a command can name it in its error."""

from importlib.util import find_spec

from lls48.errors import MissingDependencyError

MODULES_BY_EXTRA = {
    "baselines": ("torch", "timm", "accelerate", "tensorboard"),
    "app": ("streamlit", "argon2"),
}


def has_extra(extra: str) -> bool:
    """Return whether the modules of `extra` are installed, without importing them."""
    return all(map(find_spec, MODULES_BY_EXTRA[extra]))


def format_requirement(extra: str) -> str:
    """Return the installation advice for `extra`, as the predicate of a sentence."""
    return f'needs the extra `{extra}`: run pip install ".[{extra}]" in a clone of lls48'


def require_extra(extra: str) -> None:
    """Raise `MissingDependencyError` unless `extra` is installed."""
    if not has_extra(extra):
        raise MissingDependencyError(f"This command {format_requirement(extra)}.")
