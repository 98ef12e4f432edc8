"""Convert signatures, docstrings and classes to Markdown."""

import ast
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator

from scripts.reference.markdown import format_table

MAX_SIGNATURE_WIDTH = 88
DOCSTRING_SECTION = re.compile(r"^([A-Z][a-z]+):\n((?: {4}.*\n?|\n(?= {4}))+)", re.MULTILINE)


def format_docstring(docstring: str | None) -> str:
    """Convert a Google-style docstring to Markdown."""
    text = inspect.cleandoc(docstring or "")
    return DOCSTRING_SECTION.sub(_format_docstring_section, text).strip()


def _format_docstring_section(match: re.Match[str]) -> str:
    title = match[1]
    body = textwrap.dedent(match[2]).strip()
    if title not in ("Args", "Raises"):
        return f"**{title}:** {body}\n"
    items = "".join(f"- `{name}`: {text}\n" for name, text in _parse_section_items(body))
    return f"**{title}:**\n\n{items}"


def _parse_section_items(body: str) -> list[tuple[str, str]]:
    """Return the `name: description` pairs of a section, with continuation lines joined."""
    lines = re.sub(r"\n +", " ", textwrap.dedent(body).strip())
    return re.findall(r"^([^:\n]+): *(.*)", lines, re.MULTILINE)


def split_attributes_section(docstring: str) -> tuple[str, dict[str, str]]:
    """Return `docstring` without its `Attributes` section, and the descriptions in that section."""
    for match in DOCSTRING_SECTION.finditer(docstring):
        if match[1] == "Attributes":
            remainder = docstring[: match.start()] + docstring[match.end() :]
            return remainder, dict(_parse_section_items(match[2]))
    return docstring, {}


def _format_parameter(parameter: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(parameter) + (f" = {ast.unparse(default)}" if default else "")


def _iter_parameters(arguments: ast.arguments) -> Iterator[str]:
    positional = [*arguments.posonlyargs, *arguments.args]
    padding = [None] * (len(positional) - len(arguments.defaults))
    yield from map(_format_parameter, positional, [*padding, *arguments.defaults], strict=True)
    if arguments.vararg:
        yield f"*{ast.unparse(arguments.vararg)}"
    elif arguments.kwonlyargs:
        yield "*"
    yield from map(_format_parameter, arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    if arguments.kwarg:
        yield f"**{ast.unparse(arguments.kwarg)}"


def format_signature(node: ast.FunctionDef, name: str) -> str:
    """Format a signature as the source spells it, without `self` or `cls`.

    Annotations are not evaluated, because some name types that are imported only for mypy.
    """
    parameters = list(_iter_parameters(node.args))
    if parameters and parameters[0] in ("self", "cls"):
        del parameters[0]
    return_suffix = ""
    if node.returns and node.name != "__init__":
        return_suffix = f" -> {ast.unparse(node.returns)}"
    parameter_text = ", ".join(parameters)
    if len(name + parameter_text + return_suffix) > MAX_SIGNATURE_WIDTH:
        parameter_text = "\n" + "".join(f"    {parameter},\n" for parameter in parameters)
    return f"```python\n{name}({parameter_text}){return_suffix}\n```"


def _parse_attribute(statement: ast.stmt, next_statement: ast.stmt | None) -> list[str] | None:
    """Return the name, declaration and description of a field or property, or else `None`."""
    docstring = ""
    match next_statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            docstring = text
    match statement:
        case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=default):
            declaration = ast.unparse(annotation)
            # `Field(...)` and `field(...)` calls are implementation details.
            if default and not isinstance(default, ast.Call | ast.Lambda):
                declaration += f" = {ast.unparse(default)}"
            return [name, declaration, docstring]
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=default)):
            return [name, f"{type(default).__name__} = {default!r}", docstring]
        case ast.FunctionDef(name=name, returns=ast.expr() as annotation) if any(
            ast.unparse(decorator).endswith("property") for decorator in statement.decorator_list
        ):
            return [name, ast.unparse(annotation), ast.get_docstring(statement) or ""]
    return None


def _is_documented_method(node: ast.FunctionDef) -> bool:
    """Exclude private methods, and overrides that add nothing to the base class's docstring."""
    is_override = "override" in map(ast.unparse, node.decorator_list)
    return not node.name.startswith("_") and not (is_override and ast.get_docstring(node) is None)


def render_class(node: ast.ClassDef) -> Iterator[str]:
    """Yield the Markdown blocks of a class's constructor, attributes and public methods."""
    if node.bases:
        yield "Bases: " + ", ".join(f"`{ast.unparse(base)}`" for base in node.bases)
    docstring, descriptions_by_name = split_attributes_section(ast.get_docstring(node) or "")
    yield format_docstring(docstring)
    attribute_rows = []
    method_blocks = []
    for statement, next_statement in itertools.pairwise([*node.body, None]):
        assert statement is not None
        if attribute := _parse_attribute(statement, next_statement):
            name, declaration, description = attribute
            description = descriptions_by_name.pop(name, description)
            if not name.startswith("_"):
                attribute_rows.append([f"`{name}`", f"`{declaration}`", description])
        elif isinstance(statement, ast.FunctionDef):
            if statement.name == "__init__":
                yield format_signature(statement, node.name)
                yield format_docstring(ast.get_docstring(statement))
            elif _is_documented_method(statement):
                method_blocks.append(format_signature(statement, f"{node.name}.{statement.name}"))
                method_blocks.append(format_docstring(ast.get_docstring(statement)))
    # The remaining attributes are assigned in `__init__`, and have no declaration.
    attribute_rows += [[f"`{name}`", "", text] for name, text in descriptions_by_name.items()]
    if attribute_rows:
        yield format_table(["Attribute", "Type", "Description"], attribute_rows)
    yield from method_blocks
