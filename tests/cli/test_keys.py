"""`gpusim keys`, and the agreement of the manual and of a written config with it."""

import json
import re
import tomllib

import pytest

from batch import BOX
from particles import small_run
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


def names(table, words):
    return {f"{table}.{word}" for word in words.split()}


# What a written config may lack, by the reason. These are found in the input, are another key's
# other form, or have no value where they are not asked for.
WITHOUT_VALUE = (
    names("input", "group position velocity mass id")
    | names("output", "redshifts view_width halo_types bound_types bound_ids bound_id_range")
    | names("output", "orbits_every orbit_ids")
    | names("particles", "bytes")
    | names("generate", "separation pericentre eccentricity mass_ratio noise")
)
# These bear only on some runs.
LPT = names("generate", "per_side order fixed paired spectrum normalise spectrum_redshift")
LPT |= names("generate", "check_spectrum check_noise f_nl")
SPHERES = names("generate", "count mass radius truncation w0 position velocity equilibrium")
GALAXY = names("generate", "inclination node_angle check_equilibrium")
GALAXY |= names("generate.disc", "mass radius height toomre_q count")
for part in ("generate.halo", "generate.bulge"):
    GALAXY |= names(part, "kind mass radius truncation count")
MESH = names("gravity", "mesh assignment green lattice_correction balance_slabs")
PAIRS = names("gravity", "softening kernel tolerance lattice_correction")
ADAPTIVE = names("time", "accuracy stepping")
BASE_UNITS = names("units", "length mass velocity")

SMALL_BOX = BOX | {"generate.per_side": 8, "time.steps": 2}
SPHERE = {"generate.kind": "hernquist", "generate.count": 50, "time.end": 0.1}
ISOLATED = LPT | MESH | BASE_UNITS | {"generate.w0", "box.size", "time.steps", "output.power_mesh"}
KINDS = {
    "pm": (
        SMALL_BOX
        | {"output.power_spectrum": True, "lightcone.redshift": 0.002, "lightcone.nside": 1},
        SPHERES | PAIRS | ADAPTIVE | {"units.G"},
    ),
    "treepm": (
        SMALL_BOX
        | {"gravity.method": "treepm", "gravity.softening": 0.2, "gravity.mesh": 16}
        | {"time.steps": None, "time.end": 0.06},
        SPHERES | {"gravity.green", "time.steps", "units.G", "output.power_mesh"},
    ),
    "tree": (SPHERE | {"gravity.method": "tree", "gravity.softening": 0.1}, ISOLATED),
    "tracers": (
        SPHERE
        | {"gravity.method": "none", "external.host.kind": "plummer"}
        | {"external.host.mass": 1, "external.host.radius": 1},
        ISOLATED | PAIRS,
    ),
    "file": (
        {},
        PAIRS
        | ADAPTIVE
        | BASE_UNITS
        | {"input.velocity_convention", "input.per_h", "output.power_mesh"},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_written_config_leaves_nothing_to_a_default(gpusim, keys, kind):
    config, not_for_it = KINDS[kind]
    run = gpusim.run(config or small_run(gpusim.folder))
    text = (run.out / "config.toml").read_text()
    written = tomllib.loads(text)
    tables = {name.split(".")[0] for name in keys}
    optional = {"input", "generate", "cosmology", "lightcone", "external", "slurm", "accuracy"}
    assert tables - set(written) <= optional | {"zoom"}
    lacking = {
        name
        for name in keys
        for table, key in [name.split(".", 1)]
        if table in written and table != "external" and key not in written[table]
    }
    assert lacking - WITHOUT_VALUE - GALAXY == not_for_it

    state_hash = run.state_hash
    gpusim.command("--config", run.out / "config.toml", "--overwrite")
    assert run.state_hash == state_hash
    assert (run.out / "config.toml").read_text() == text
