"""Configs from dictionaries, which go to the program's own reader as TOML."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import tomli_w

from ._core import InputError

Config: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]


def source(config: Config) -> tuple[str | None, str]:
    """A path, or else the text of a config."""
    if isinstance(config, str | os.PathLike):
        return os.fspath(config), ""
    if not isinstance(config, Mapping):
        raise InputError(f"config: a {type(config).__name__} is neither a dict nor a path")
    tables: dict[str, Any] = {}
    for path, value in _entries(config):
        table = tables
        for name in path[:-1]:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"config: {name} is both a value and a table")
        if isinstance(value, dict) and isinstance(table.get(path[-1]), dict):
            continue
        if path[-1] in table:
            raise InputError(f"config: {'.'.join(path)}: it is given twice")
        table[path[-1]] = value
    return None, _toml(tables)


def overrides(settings: Mapping[str, Any] | None) -> list[str]:
    """As --set takes them."""
    if not isinstance(settings, Mapping | None):
        raise InputError('overrides: they must be a dict, such as {"time.steps": 10}')
    return [
        ".".join(path) + "=" + _toml({"v": value}).removeprefix("v = ").strip()
        for path, value in _entries(settings or {})
        if not isinstance(value, dict)
    ]


@contextmanager
def without_line_numbers() -> Iterator[None]:
    """Those of a dictionary's TOML would mean nothing to the caller."""
    try:
        yield
    except InputError as fault:
        raise InputError(re.sub(r"^config:\d+:", "config:", str(fault))) from None


def _toml(tables: dict[str, Any]) -> str:
    text = tomli_w.dumps(tables)
    # os.fsdecode gives these code points for the bytes of a path that do not decode.
    if line := re.search(r"^.*[\udc80-\udcff].*", text, re.MULTILINE):
        shown = os.fsencode(line[0]).decode(errors="backslashreplace")
        raise InputError(f"config: {shown}: it is not UTF-8; rename it")
    return text


def leaves(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value but None, as it was given, with its path."""
    return ((path, v) for path, v in _given(table, ()) if not isinstance(v, dict))


def mapped(
    table: Mapping[str, Any],
    change: Callable[[tuple[str, ...], Any], Any],
    above: tuple[str, ...] = (),
) -> dict[str, Any]:
    """A copy with change(path, value) for each value."""
    return {
        key: mapped(value, change, _path(above, key))
        if isinstance(value, Mapping)
        else change(_path(above, key), value)
        for key, value in table.items()
    }


def _path(above: tuple[str, ...], key: Any) -> tuple[str, ...]:
    """A key may be dotted, unless it is a name."""
    is_name = above[:1] in (("external",), ("sweep",))
    return (*above, str(key)) if is_name else (*above, *str(key).split("."))


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for path, value in _given(table, ()):
        yield path, value if isinstance(value, dict) else _plain(value, ".".join(path))


def _given(
    table: Mapping[str, Any], above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each table as {}, and each value but None."""
    for key, value in table.items():
        path = _path(above, key)
        if isinstance(value, Mapping):
            yield path, {}
            yield from _given(value, path)
        elif value is not None:
            yield path, value


def _plain(value: Any, key: str) -> Any:
    if hasattr(value, "unit") or hasattr(value, "units"):
        raise InputError(f"config: {key}: it has units; give a plain number")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item, key) for item in value]
    if not isinstance(value, bool | int | float | str):
        raise InputError(f"config: {key}: a {type(value).__name__} is no value of a config")
    return value
