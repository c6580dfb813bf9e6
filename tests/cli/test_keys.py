"""`gpusim keys`, and the manual's agreement with it."""

import json
import re

import pytest

from runner import ROOT


@pytest.fixture
def keys(gpusim):
    return {key["name"]: key for key in json.loads(gpusim.command("keys", "--json").stdout)["keys"]}


def plain(text):
    """Without the marks of code and of text, and with a number in one spelling."""
    text = re.sub('[`"]', "", text).strip()
    return repr(float(text)) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", text) else text


def documented_defaults():
    """A row may have several keys, with one default for all or one for each."""
    found = []
    table = None
    for line in (ROOT / "docs/config.md").read_text().splitlines():
        if line.startswith("## "):
            table = line.strip("# `[]")
        elif line.startswith("| `"):
            names, default = line.split("|")[1:3]
            names = re.findall(r"`(\w+)`", names)
            each = default.split(",")
            defaults = each if len(each) == len(names) else [default] * len(names)
            found += [(f"{table}.{n}", plain(d)) for n, d in zip(names, defaults, strict=True)]
    return sorted(found)


def test_the_manual_has_every_key_once_with_its_default(keys):
    assert documented_defaults() == sorted((n, plain(k["default_text"])) for n, k in keys.items())


def test_the_json_gives_types_ranges_and_choices(keys):
    assert keys["gravity.tolerance"] == {
        "name": "gravity.tolerance",
        "type": "number",
        "list": False,
        "range": {"at_least": 1e-5, "at_most": 0.1},
        "choices": None,
        "default": 1e-3,
        "default_text": "0.001",
        "help": "tree, treepm: the rms force error over the rms force",
        "may_change_on_resume": False,
    }
    assert "soa" in keys["pipeline.layout"]["choices"]
    assert keys["pipeline.layout"]["may_change_on_resume"]


def test_the_text_names_every_key(gpusim, keys):
    assert re.findall(r"(?m)^\w+\.[\w.]+", gpusim.command("keys").stdout) == list(keys)
