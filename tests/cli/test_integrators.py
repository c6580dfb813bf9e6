"""FastPM's and BullFrog's steps in the growth factor."""

import numpy as np
import pytest

from particles import lattice, read_snapshot, relative_error, separation, write_arrays
from reference_cosmology import LCDM, W0_WA

INTEGRATORS = ["fastpm", "bullfrog"]
UNIVERSE = LCDM.config() | {"generate.per_side": 16, "box.size": 100, "gravity.mesh": 32}


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_two_steps_follow_a_pancake(gpusim, device, integrator):
    """Zel'dovich's solution is exact in one dimension, and so are these steps of any length."""
    box, start = 100, 0.05
    # Midway between every other pair of nodes, the particles make even sheets on the mesh.
    q = lattice([256, 32, 32], [box / 256, box / 32, box / 32], box / 128)

    def solution(a):
        growth = W0_WA.growth(a)
        wave = np.sin(2 * np.pi / box * q) * [0.5 * box / (2 * np.pi) / W0_WA.growth(1).first, 0, 0]
        return growth.first * wave, a * W0_WA.hubble(a) * growth.first_rate * wave

    displacements, velocities = solution(start)
    masses = np.full(len(q), 27.7537 * W0_WA.omega_m * box**3 / len(q))
    config = W0_WA.config() | {
        "input.file": write_arrays(
            gpusim.folder / "in.h5", (q + displacements) % box, velocities, masses
        ),
        "input.velocity_convention": "peculiar",
        "box.size": box,
        "gravity.mesh": 64,
        "time.start": start,
        "time.steps": 2,
        "time.integrator": integrator,
        "pipeline.device": device,
    }
    run = gpusim.run(config)
    last = read_snapshot(run.snapshots[-1])
    displacements, velocities = solution(1)
    assert relative_error(separation(last.positions, q, box), displacements) < 0.01
    assert relative_error(last.velocities, velocities) < 0.01
    assert run.timings["forces"] == run.timings["steps"] == 2


def test_all_integrators_reach_one_answer_and_bullfrog_soonest(gpusim, device):
    config = UNIVERSE | {"generate.per_side": 24, "gravity.mesh": 48, "pipeline.device": device}
    config |= {"output.power_spectrum": True, "output.snapshots": False, "generate.fixed": True}

    def power(integrator, steps, spacing="linear"):
        stepping = {"time.integrator": integrator, "time.steps": steps, "time.spacing": spacing}
        run = gpusim.run(config | stepping)
        return np.loadtxt(run.out / "power_000.csv", delimiter=",", skiprows=1)[:3, 1]

    converged = power("leapfrog", 200, "log")

    def error(*arguments):
        return np.abs(power(*arguments) / converged - 1).max()

    for integrator in INTEGRATORS:
        assert error(integrator, 100, "log") < 2e-3
    assert error("bullfrog", 5) < error("fastpm", 5) < error("leapfrog", 5, "log")


@pytest.mark.parametrize("method", [{}, {"gravity.method": "treepm", "gravity.softening": 0.3}])
def test_stopping_on_the_way_changes_nothing(gpusim, device, method):
    config = UNIVERSE | method | {"time.integrator": "bullfrog", "pipeline.device": device}
    config |= {"time.start": 0.125, "time.end": 1.125, "time.steps": 4}
    config |= {"output.fields": ["acceleration"]}
    straight = gpusim.run(config)
    others = {"output.times": [0.125, 0.625], "output.diagnostics_every": 3}
    stopping = gpusim.run(config | others | {"pipeline.order": "random"})
    assert stopping.state_hash == straight.state_hash
    assert stopping.timings["forces"] == straight.timings["forces"] == 4

    shorter = read_snapshot(gpusim.run(config | {"time.end": 0.625, "time.steps": 2}).snapshots[0])
    middle = read_snapshot(stopping.snapshots[1])
    np.testing.assert_array_equal(middle.positions, shorter.positions)
    np.testing.assert_array_equal(middle.velocities, shorter.velocities)

    again = {"input.file": stopping.snapshots[1], "gravity.mesh": 32, "time.steps": 0}
    again |= method | {"output.fields": ["acceleration"], "pipeline.device": device}
    forces = read_snapshot(gpusim.run(again).snapshots[0]).accelerations
    assert relative_error(middle.accelerations, forces) < 2e-3
