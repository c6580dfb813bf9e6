"""astropy's quantities in and out. It is imported only once a caller has used or asked for them."""

import contextlib
import importlib
import math
import os
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _config, _core
from ._core import InputError

USUAL = {"length": "kpc", "mass": "Msun", "velocity": "km/s"}
ALL_UNITS = "units.length, units.mass and units.velocity"

# A named unit is astropy's of that name, though its cgs value is GADGET-4's.
NAMES = {
    "length": ("kpc", "Mpc", "pc", "AU", "km", "m", "cm"),
    "mass": ("Msun", "kg", "g"),
    "velocity": ("km/s", "m/s", "cm/s"),
}

# By the last part of a key's name.
KEYS = {
    "length": "a b c centre height pericentre position radius separation size softening view_width",
    "mass": "mass",
    "velocity": "velocity",
    "time": "start end times",
    "frequency": "pattern_speed",
    "radians": "angle",
    "degrees": "inclination node_angle",
    "G": "G",
}
KIND_OF_KEY = {key: kind for kind, keys in KEYS.items() for key in keys.split()}


def has_unit(value: Any) -> bool:
    """Whether it is a quantity, a unit or a column with one, or a list of those."""
    if (u := sys.modules.get("astropy.units")) is None:
        return False
    if isinstance(value, list | tuple):
        return any(map(has_unit, value))
    return isinstance(getattr(value, "unit", value), u.UnitBase)


class Units:
    """Those of a run, as astropy's."""

    def __init__(self, keys: Mapping[str, Any], are_stated: bool = True) -> None:
        """From the three base units as [units] takes them, whether or not the caller stated all."""
        self.are_stated = are_stated
        try:
            self._u = u = importlib.import_module("astropy.units")
        except ImportError as fault:
            raise InputError("quantities: they need astropy") from fault
        length, mass, velocity = (self._named(base, keys[base]) for base in USUAL)
        self.of: dict[str, Any] = {
            "length": length,
            "mass": mass,
            "velocity": velocity,
            "time": length / velocity,
            "frequency": velocity / length,
            "acceleration": velocity**2 / length,
            "potential": velocity**2,
            "density": mass / length**3,
            "G": length * velocity**2 / mass,
            "radians": u.rad,
            "degrees": u.deg,
        }

    def _named(self, base: str, given: Any) -> Any:
        cgs = _core.unit_in_cgs(given) if isinstance(given, str) else given
        if not isinstance(cgs, int | float) or not 0 < cgs < math.inf:
            raise InputError(f"config: units.{base}: {given!r} is no unit")
        shares = {name: cgs / _core.unit_in_cgs(name) for name in NAMES[base]}
        name = min(shares, key=lambda name: abs(math.log(shares[name])))
        return self._u.Unit(float(f"{shares[name]:.14g}") * self._u.Unit(name))

    def plain(self, value: Any, kind: str | None, name: str) -> Any:
        """In the run's unit of that kind; without a kind, in whichever of them fits."""
        if not has_unit(value):
            return value
        if isinstance(value, list | tuple):
            if not all(has_unit(item) or not np.any(item) for item in value):
                raise InputError(f"{name}: only some of its values have units")
            return [self.plain(item, kind, name) for item in value]
        if np.ma.is_masked(value):
            raise InputError(f"{name}: some of its values are masked")
        quantity = self._u.Quantity(value, dtype=float)
        angles = self._u.dimensionless_angles() if kind == "frequency" else []
        targets = [self.of[kind]] if kind else [self._u.one, *self.of.values()]
        for unit in targets:
            with contextlib.suppress(self._u.UnitsError):
                return quantity.to_value(unit, angles)
        raise InputError(f"{name}: its unit, {quantity.unit}, does not convert to {targets[0]}")

    def attached(self, values: Any, kind: str) -> Any:
        return np.asarray(values) << self.of[kind]


def without_quantities(
    config: _config.Config, overrides: Mapping[str, Any] | None, arrays: dict[str, Any]
) -> tuple[_config.Config, Mapping[str, Any] | None, dict[str, Any], Units | None]:
    """The same in plain numbers, and their units if there were any quantities."""
    tables = [each if isinstance(each, Mapping) else {} for each in (config, overrides)]
    own, more = (dict(_config.leaves(table)) for table in tables)
    if not any(map(has_unit, [*own.values(), *more.values(), *arrays.values()])):
        return config, overrides, arrays, None

    keys = (_in_file(config) if isinstance(config, str | os.PathLike) else own) | more
    if any(path[0] == "cosmology" for path in keys):
        raise InputError("config: a comoving run has units with h; give plain numbers in those")
    bases = {base: _spelled(base, keys[key]) for base in USUAL if (key := ("units", base)) in keys}
    if len(bases) < len(USUAL):
        _require_all_quantities(keys, arrays)
    units = Units(USUAL | bases, len(bases) == len(USUAL))
    stated = {f"units.{base}": value for base, value in (USUAL | bases).items()}

    def plain(table: Mapping[str, Any]) -> dict[str, Any]:
        return _config.mapped(table, plain_value)

    def plain_value(path: tuple[str, ...], value: Any) -> Any:
        if ".".join(path) in stated:
            return None
        kind, name = KIND_OF_KEY.get(path[-1]), f"config: {'.'.join(path)}"
        if kind is None and path[0] != "external" and has_unit(value):
            with contextlib.suppress(TypeError):  # Unless it is a pure number.
                return float(value)
            raise InputError(f"{name}: it takes no unit")
        return units.plain(value, kind, name)

    return (
        plain(config) if isinstance(config, Mapping) else config,
        plain(tables[1]) | stated,
        {key: units.plain(arrays[key], KIND_OF_KEY[key], f"arrays: {key}") for key in arrays},
        units,
    )


def units_of_run(config: Mapping[str, Any]) -> Units:
    if "cosmology" in config or not all(base in config.get("units", {}) for base in USUAL):
        raise InputError("quantities: they need a static run with a length, mass and velocity unit")
    return Units(config["units"])


def _in_file(path: str | os.PathLike[str]) -> dict[tuple[str, ...], Any]:
    try:
        return dict(_config.leaves(tomllib.loads(Path(path).read_text("utf-8-sig"))))
    except (OSError, ValueError) as fault:
        raise InputError(f"{os.fsdecode(path)}: {fault}") from None


def _spelled(base: str, unit: Any) -> Any:
    if not has_unit(unit):
        return unit
    u = sys.modules["astropy.units"]
    try:
        return f"{float((1 * unit).to_value(USUAL[base])):.15g} {USUAL[base]}"
    except (u.UnitsError, TypeError):
        raise InputError(f"config: units.{base}: {unit} is no unit of {base}") from None


def _require_all_quantities(keys: Mapping[tuple[str, ...], Any], arrays: dict[str, Any]) -> None:
    """Where gpusim chooses a unit, a plain number or a file might be meant in another."""
    has_host = any(path[0] == "external" for path in keys)
    if arrays["position"] is not None and arrays["mass"] is None and not has_host:
        raise InputError("arrays: mass: missing; give it, or give [units] for a mass of 1 each")
    named = {f"arrays: {name}": value for name, value in arrays.items()}
    for path, value in keys.items():
        kind = KIND_OF_KEY.get(path[-1])
        name = f"config: {'.'.join(path)}"
        if path[-1] in ("file", "trajectory", "scale", "acceleration") and value is not None:
            raise InputError(f"{name}: a file beside quantities needs {ALL_UNITS}")
        if kind not in (None, "radians", "degrees"):
            named[name] = value
    for name, value in named.items():
        require_unit(value, name)


def require_unit(value: Any, name: str) -> None:
    if has_unit(value) or value is None:
        return
    if hasattr(value, "units"):
        raise InputError(f"{name}: its units are not astropy's")
    if not isinstance(value, int | float | list | tuple) or np.any(value):
        raise InputError(
            f"{name}: it has no unit, and other values have; give it one, or give {ALL_UNITS}"
        )
