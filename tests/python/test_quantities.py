"""astropy's quantities, against Kepler's circle."""

import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.constants import G

import gpusim

SUN = {"kind": "plummer", "mass": 1 * u.Msun, "radius": 0}
CIRCLE = {"external": {"sun": SUN}, "gravity.method": "none", "time.end": 0.5 * u.yr}
X = [[1, 0, 0]] * u.AU
V = [[0, 1, 0]] * np.sqrt(G * u.Msun / u.AU)
KPC = {"length": "kpc", "mass": "1e10 Msun", "velocity": "km/s"}


@pytest.mark.parametrize(
    "units", [None, KPC, {"length": u.AU, "mass": u.kg, "velocity": u.AU / u.d}]
)
def test_they_go_in_and_come_out_in_any_units(units):
    sim = gpusim.Simulation(CIRCLE | {"units": units}, X, V)
    assert u.allclose(
        sim.acceleration, -G * u.Msun * X / u.AU**3, rtol=3e-4, atol=1e-9 * u.m / u.s**2
    )
    assert u.allclose(sim.potential, -G * u.Msun / u.AU, rtol=3e-4)
    if units is None:
        with pytest.raises(gpusim.InputError, match="time: it has no unit"):
            sim.advance_to(0.25)
    sim.advance_to(0.25 * u.yr)
    assert u.isclose(sim.time, 0.25 * u.yr)
    sim.run()
    assert u.allclose(sim.position, -X, atol=2e-3 * u.AU)
    assert u.allclose(sim.velocity, -V, atol=0.1 * u.km / u.s)


def test_a_file_takes_them_as_overrides_with_the_bits_of_plain_numbers(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        'units = {length = "kpc", mass = "1e10 Msun", velocity = "km/s"}\n'
        'generate = {kind = "plummer", count = 200}\ntime.steps = 0\ngravity.softening = 0.1\n'
    )
    keys = {"generate.mass": 2e10 * u.Msun, "generate.position": [0, 1 * u.kpc, 2000 * u.pc]}
    sim = gpusim.Simulation(config, overrides=keys)
    keys = {"generate.mass": 2, "generate.position": [0, 1, 2]}
    assert gpusim.Simulation(config, overrides=keys).state_hash == sim.state_hash
    asked = gpusim.Simulation(config, overrides=keys, quantities=True)
    assert asked.position.unit == u.kpc
    assert u.isclose(asked.remnant()["mass"], 2e10 * u.Msun, rtol=0.05)
    assert asked.density(8, size=2 * u.kpc).unit.is_equivalent(u.kg / u.m**3)


@pytest.mark.parametrize(
    ("keys", "velocity", "message"),
    [
        ({}, X, "arrays: velocity: its unit, AU, does not convert"),
        ({}, V.value, "arrays: velocity: it has no unit"),
        ({"time.end": 1}, V, "time.end: it has no unit"),
        ({"external.sun.scale": "growth.txt"}, V, "scale: a file beside quantities needs"),
        ({"time.accuracy": 1 * u.s}, V, "time.accuracy: it takes no unit"),
        ({"units.length": u.s}, V, "no unit of length"),
        ({"cosmology.h": 0.7}, V, "comoving"),
    ],
)
def test_what_might_be_misread_is_refused(keys, velocity, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.Simulation(CIRCLE | keys, X, velocity)


def test_plain_numbers_do_not_import_astropy():
    script = (
        "import sys, gpusim\n"
        "config = {'time.steps': 0, 'pipeline.device': 'cpu'}\n"
        "gpusim.Simulation(config, [[0, 0, 0], [1, 0, 0]]).position\n"
        "assert 'astropy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(gpusim.__file__).parents[1])
