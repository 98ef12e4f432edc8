"""Find a method by name, among the built-in methods and the installed plug-ins."""

import logging
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from lls48.errors import ConfigurationError
from lls48_baselines.methods import ENTRY_POINT_GROUP
from lls48_baselines.methods.curconmix.method import CurConMix, CurConMixPlus
from lls48_baselines.methods.finetune import Finetune
from lls48_baselines.methods.gru import Gru
from lls48_baselines.methods.joint.method import Joint
from lls48_baselines.methods.linear_probe import LinearProbe
from lls48_baselines.methods.mt4mtl_kd.method import Mt4mtlKd
from lls48_baselines.methods.nete.method import Nete
from lls48_baselines.methods.prior import Prior
from lls48_baselines.methods.rendezvous.method import Rdv, Rit
from lls48_baselines.methods.selfd import SelfD
from lls48_baselines.methods.tecno import Tcn, Tecno
from lls48_baselines.methods.terl.method import Terl
from lls48_baselines.methods.tod import Tod
from lls48_baselines.methods.trans_svnet import TransSvnet
from lls48_baselines.recipe import Method

logger = logging.getLogger(__name__)


_BUILT_IN_METHODS: list[Method[Any]] = [
    Joint(),
    Prior(),
    LinearProbe(),
    Finetune(),
    CurConMix(),
    CurConMixPlus(),
    Rdv(),
    Rit(),
    SelfD(),
    Terl(),
    Mt4mtlKd(),
    Tod(),
    Tecno(),
    TransSvnet(),
    Nete(),
    Gru(),
    Tcn(),
]
METHODS = {method.name: method for method in _BUILT_IN_METHODS}
"""The built-in methods by name."""


@cache
def load_all_methods() -> dict[str, Method[Any]]:
    """Return the built-in methods and those of installed plug-ins, by name.

    A plug-in cannot replace a built-in method. One that fails to load is logged and skipped.
    """
    plug_ins = {}
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            method = entry_point.load()()
            plug_ins[method.name] = method
        except Exception as error:  # A plug-in can raise anything, and must not hide other methods.
            logger.warning(
                "Cannot load the method %s from %s: %r", entry_point.name, entry_point.value, error
            )
    return METHODS | {name: method for name, method in plug_ins.items() if name not in METHODS}


def get_method(name: str) -> Method[Any]:
    """Return the method called `name`, in any letter case, with `+` for `-plus` or `_` for `-`.

    Raises:
        ConfigurationError: If there is no such method.
    """
    normalized_name = name.lower().replace("+", "-plus").replace("_", "-")
    if normalized_name in METHODS:
        return METHODS[normalized_name]
    methods = load_all_methods()
    if method := methods.get(normalized_name) or methods.get(name):
        return method
    raise ConfigurationError(f"There is no method {name!r}. Choose from: {', '.join(methods)}.")
