"""The tutorials and the README, run as they are written, and held to theory.

A page's fenced blocks are taken in order, in an empty folder, on the CPU:

toml        is saved under the name in its first line, `# NAME`.
sh, python  is run, and must succeed without a warning.
text        holds lines that the last block must have printed, in that order. `...` stands for any
            text, and a number may be 5 % off.
"""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.linalg import norm
from scipy.integrate import solve_ivp
from scipy.special import i0, i1, k0, k1

from batch import read_rows
from reference_cosmology import Cosmology
from runner import BINARY, ROOT, TIMEOUT_S

TUTORIALS = ROOT / "docs/tutorials"
NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}

# The README's tools would build and test the project again, and a test has no cluster.
STAND_INS = {
    "tools/run": "",
    "tools/test": "",
    "build/scontrol": "",
    "build/sbatch": """
        script=${!#}
        for task in $(seq 0 "$(sed -n 's/^#SBATCH --array=0-//p' "$script")"); do
          SLURM_ARRAY_TASK_ID=$task bash "$script"
        done""",
}


def shows(expected, line):
    parts = re.split(NUMBER, " ".join(expected.split()))
    pattern = NUMBER.join(re.escape(part).replace(r"\.\.\.", ".*") for part in parts[::2])
    match = re.fullmatch(pattern, " ".join(line.split()))
    numbers = pytest.approx([float(part) for part in parts[1::2]], rel=0.05)
    return match and [float(found) for found in match.groups()] == numbers


def follow(page, folder, **env):
    """Does what the page says, and returns what its last command printed."""
    for name, script in STAND_INS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"#!/bin/bash -e\n{script}\n")
        (folder / name).chmod(0o755)
    (folder / "build/gpusim").symlink_to(BINARY)
    env |= {"PATH": f"{folder / 'build'}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}

    printed = ""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S):
        if language == "toml":
            (folder / re.match(r"# (\S+)\n", block)[1]).write_text(block)
        elif language == "text":
            lines = iter(printed.splitlines())
            for expected in block.splitlines():
                assert any(shows(expected, line) for line in lines), f"{expected}\nin\n{printed}"
        else:
            process = subprocess.run(
                [*INTERPRETERS[language], block],
                cwd=folder,
                env=os.environ | env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=TIMEOUT_S,
            )
            printed = process.stdout
            assert process.returncode == 0, block + printed
            assert "warning:" not in printed.lower(), block + printed
    return printed


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def state_hash(out):
    return json.loads((out / "timings.json").read_text())["state_hash"]


def linear_growth(a):
    """Of P(k) since z = 49, in the pages' cosmology."""
    cosmology = Cosmology(omega_m=0.31, omega_lambda=0.69)
    return (cosmology.growth(a).first / cosmology.growth(0.02).first) ** 2


def watson_halos(least_mass, box):
    """How many are above a mass in Msun/h, by Watson et al. (2013), for sigma8 = 0.81."""
    table_k, power = np.log(np.loadtxt(ROOT / "configs/camb_z0.txt", unpack=True))
    log_k = np.linspace(table_k[0], table_k[-1], 4000)
    variance = np.exp(np.interp(log_k, table_k, power) + 3 * log_k)
    density, masses = 0.31 * 2.775e11, np.geomspace(least_mass, 1e16, 100)
    x = np.outer([8, *np.cbrt(3 * masses / (4 * np.pi * density))], np.exp(log_k))
    sigma = np.sqrt(np.sum(variance * (np.sin(x) - x * np.cos(x)) ** 2 / x**6, axis=1))
    sigma = 0.81 * sigma[1:] / sigma[0]
    share = 0.282 * ((1.406 / sigma) ** 2.163 + 1) * np.exp(-1.210 / sigma**2)
    return box**3 * np.trapezoid(share * density / masses, -np.log(sigma))


def test_every_tutorial_has_a_test():
    assert {f"test_{page.stem}" for page in TUTORIALS.glob("*.md")} <= set(globals())


def test_first_box(tmp_path):
    follow(TUTORIALS / "first_box.md", tmp_path)
    start, early = (table(tmp_path / f"out/power_00{i}.csv")[:4] for i in (0, 1))
    growth = np.average(early["power"] / start["power"], weights=start["modes"])
    assert growth == pytest.approx(linear_growth(0.25), rel=0.01)

    with h5py.File(tmp_path / "out/halos_002.hdf5") as file:
        members, masses = file["Group/GroupLen"][:], file["Group/GroupMass"][:]
    # The fit counts a group of N particles as N (1 - N^-0.6).
    expected = watson_halos(1e10 * masses[0] / members[0] * 19.5 * (1 - 19.5**-0.6), 128)
    assert len(members) == pytest.approx(expected, abs=2 * np.sqrt(expected))


def test_zoom(tmp_path):
    follow(TUTORIALS / "zoom.md", tmp_path)
    with (
        h5py.File(tmp_path / "parent/halos_000.hdf5") as parent,
        h5py.File(tmp_path / "zoom/halos_000.hdf5") as zoom,
    ):
        name = "Group/Group_M_Mean200"
        assert zoom[name][0] == pytest.approx(parent[name][0], rel=0.25)


def test_snapshot(tmp_path):
    follow(TUTORIALS / "snapshot.md", tmp_path)
    lattice = (np.indices([16] * 3).reshape(3, -1).T + 0.5) * 4000
    exact = lattice - 5000 * np.sin(2 * np.pi * lattice / 64_000) * [1, 0, 0]
    with h5py.File(tmp_path / "out/snapshot_000.hdf5") as file:
        assert file["PartType1/Coordinates"][:] == pytest.approx(exact, abs=0.015 * 5000)


def test_galaxy(tmp_path):
    from reference_galpy import field, orbit_ends

    follow(TUTORIALS / "galaxy.md", tmp_path)
    alone = table(tmp_path / "alone/diagnostics.csv")
    assert alone["radius_50"] == pytest.approx((2 ** (2 / 3) - 1) ** -0.5, rel=0.05)
    assert np.mean(-2 * alone["kinetic"] / alone["potential"]) == pytest.approx(1, abs=0.02)
    assert alone["total"] == pytest.approx(alone["total"][0], rel=1e-3)

    # galpy's Milky Way is in units of 8 kpc and 220 km/s.
    x, v = np.array([[60, 0, 0]]) / 8, np.array([[0, 60, 80]]) / 220
    for row in table(tmp_path / "orbit/diagnostics.csv")[5::5]:
        (point,) = 8 * orbit_ends([{"kind": "milky_way"}], x, v, row["time"] * 220 / 8)
        assert np.linalg.norm([row[f"centre_{axis}"] for axis in "xyz"] - point) < 1

    def rates(t, state):
        cloud = np.array([-40, 300 * (t - 0.6), 30])
        pulls = [d / (norm(d) * (norm(d) + 17) ** 2) for d in (cloud - state[:3], -cloud)]
        own = field({"kind": "milky_way"}, state[None, :3] / 8)[0][0] * 220**2 / 8
        return [*state[3:], *(own + 4.3018e-6 * 1.5e11 * sum(pulls))]

    # A remnant of so few particles strays from the orbit of a point.
    point = solve_ivp(rates, (0, 1), [60, 0, 0, 0, 60, 80], rtol=1e-6).y[:3, -1]
    end = table(tmp_path / "cloud/diagnostics.csv")[-1]
    assert norm([end[f"centre_{axis}"] for axis in "xyz"] - point) < 4

    # Freeman's rotation curve is that of a disc without thickness or softening.
    rings = table(tmp_path / "disc/profiles_000.csv")
    r, speed = (rings[rings["radius"] > 7][name][:3] for name in ("radius", "circular_velocity"))
    y = r / 5.6
    square = 2 * 5 / 2.8 * y**2 * (i0(y) * k0(y) - i1(y) * k1(y)) + 20 * r / (r + 22) ** 2
    assert speed == pytest.approx(np.sqrt(43009 * square), rel=0.05)


def test_mock(tmp_path):
    follow(TUTORIALS / "mock.md", tmp_path)
    ra, dec, redshift = np.loadtxt(tmp_path / "galaxies.txt", unpack=True)
    # An even density fills the sky, and has its median at 2^(-1/3) of the depth.
    assert np.mean(ra < 180) == pytest.approx(0.5, abs=0.05)
    assert np.mean(np.abs(dec) < 30) == pytest.approx(0.5, abs=0.05)
    assert np.median(redshift) == pytest.approx(0.05 * 2 ** (-1 / 3), rel=0.05)


def test_layouts(tmp_path):
    follow(TUTORIALS / "layouts.md", tmp_path)
    assert state_hash(tmp_path / "sorted") == state_hash(tmp_path / "shuffled")
    assert (tmp_path / "out/bench.html").exists()


def test_batch(tmp_path):
    follow(TUTORIALS / "batch.md", tmp_path)
    members = read_rows(tmp_path / "out/sweep.csv")
    assert [(row["status"], row["warnings"]) for row in members] == [("done", "")] * 6
    assert members[0]["state_hash"] == state_hash(tmp_path / "rehearsal/member_000")
    rows = table(tmp_path / "out/sweep_power.csv")
    start, today = (rows["power"][rows["output"] == number][:3] for number in (0, 1))
    assert today / start == pytest.approx(linear_growth(1), rel=0.01)


def test_readme(tmp_path, gpusim):
    package = find_spec("gpusim") or pytest.skip("it needs the Python package")
    printed = follow(ROOT / "README.md", tmp_path, PYTHONPATH=str(Path(package.origin).parents[1]))
    assert printed.split()[-1] == state_hash(tmp_path / "out/box")

    at_start = ["--set", "time.steps=0", "--set", "output.dir=start"]
    gpusim.command("--config", "box.toml", *at_start)
    start, today = (table(tmp_path / out / "power_000.csv")[:4] for out in ("start", "out/box"))
    growth = np.average(today["power"] / start["power"], weights=start["modes"])
    assert growth == pytest.approx(linear_growth(1) / linear_growth(0.01), rel=0.02)
