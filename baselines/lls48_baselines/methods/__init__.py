"""The built-in methods, each in one module or subpackage, and listed in `registry`."""

ENTRY_POINT_GROUP = "lls48.methods"
"""The entry point group under which other packages register methods."""
