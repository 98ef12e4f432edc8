"""Render HTML pages from Jinja templates, with every value escaped."""

import colorsys
from functools import cache

import jinja2

from lls48.metrics.registry import get_metric_title
from lls48.reporting import formatting

_FIRST_HUE = 0.57
_GOLDEN_ANGLE_TURNS = 0.382
_LIGHTNESS_CYCLE = (0.45, 0.62, 0.34)
_CLASSES_PER_LIGHTNESS = 5
_SATURATION = 0.6


def get_class_color(class_index: int) -> str:
    """Return a `#rrggbb` color. The golden angle keeps neighboring classes far apart in hue."""
    hue = (_FIRST_HUE + _GOLDEN_ANGLE_TURNS * class_index) % 1
    lightness = _LIGHTNESS_CYCLE[class_index // _CLASSES_PER_LIGHTNESS % len(_LIGHTNESS_CYCLE)]
    channels = colorsys.hls_to_rgb(hue, lightness, _SATURATION)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def render_template(template_name: str, package: str = "lls48", **context: object) -> str:
    """Render a template in the `resources` directory of `package`.

    It can include the templates of `lls48`, and use the globals `formatting`, `get_metric_title`
    and `get_class_color`.
    """
    return _create_environment(package).get_template(template_name).render(**context)


@cache
def _create_environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name, "resources") for name in (package, "lls48")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(
        formatting=formatting, get_metric_title=get_metric_title, get_class_color=get_class_color
    )
    return environment
