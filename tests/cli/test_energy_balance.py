"""What the check of the total energy must catch, and what it must leave alone."""

import re

import numpy as np
import pytest

from hosts import diagnostics, external, orbits
from particles import write_arrays


def binary(gpusim, eccentricity, distance):
    """Of unit mass and axis, at an apsis."""
    speed = np.sqrt(2 / distance - 1)
    assert abs(distance - 1) == pytest.approx(eccentricity)
    x, v = np.outer([-0.5, 0.5], [distance, 0, 0]), np.outer([-0.5, 0.5], [0, speed, 0])
    file = write_arrays(gpusim.folder / "binary.h5", x, v, np.full(2, 0.5))
    return {"input.file": file, "gravity.method": "direct", "gravity.softening": 1e-3}


def reported_change(run):
    return float(re.search(r"energy changed by (\S+)%", (run.out / "report.html").read_text())[1])


@pytest.mark.parametrize("host", [{}, external(halo={"kind": "plummer", "mass": 1, "radius": 9})])
def test_more_rows_never_weaken_the_check(gpusim, host):
    keys = binary(gpusim, 0.99, 1.99) | host | {"time.end": 7, "time.steps": 3000}
    few, many = (gpusim.run(keys | {"output.diagnostics_every": n}) for n in (0, 2))
    assert reported_change(many) >= reported_change(few) > 1
    assert all("total energy" in run.timings["warnings"][0] for run in (few, many))


def test_a_start_at_the_pericentre_hides_nothing(gpusim):
    run = gpusim.run(binary(gpusim, 0.98, 0.02) | {"time.end": 3, "time.steps": 15000})
    rows = diagnostics(run)
    change = abs(rows["total"][-1] - rows["total"][0])
    assert 0.02 * abs(rows["total"][0]) < change < 0.01 * abs(rows["potential"][0])
    assert "total energy" in run.timings["warnings"][0]


@pytest.mark.parametrize("method", ["direct", "tree"])
@pytest.mark.parametrize("mass", [0, 1e-14, 1e-8])
def test_one_body_among_tracers_fails_no_check(gpusim, method, mass):
    x, v = (np.r_[[[0, 0, 0]], values] for values in orbits(40))
    file = write_arrays(gpusim.folder / "star.h5", x + 0.1, v + 0.1, np.r_[1, np.full(40, mass)])
    keys = {"input.file": file, "gravity.method": method, "gravity.softening": 0.01}
    assert not gpusim.run(keys | {"time.end": 3, "time.steps": 300}).timings["warnings"]
