"""Motion over many steps, against exact solutions and other codes."""

import numpy as np
import pytest
from scipy.integrate import quad

from particles import (
    clustered,
    lattice,
    read_snapshot,
    relative_error,
    rms,
    separation,
    small_run,
    write_arrays,
)
from reference_cosmology import EINSTEIN_DE_SITTER, LCDM, W0_WA, Cosmology
from reference_mesh import Mesh

BOX = 256.0
WAVE = 2 * np.pi / BOX
START = 0.02


def comoving_run(gpusim, cosmology, positions, velocities):
    return cosmology.config() | {
        "input.file": write_arrays(gpusim.folder / "input.h5", positions, velocities),
        "input.velocity_convention": "peculiar",
        "box.size": BOX,
        "time.start": START,
        "time.end": 1.0,
        "time.spacing": "log",
    }


def evolve_wave(gpusim, device, cosmology, side, amplitude, end, steps, green=None):
    """Runs the growing mode x = q + amplitude sin(kq). Returns sin(kq), and x - q and v."""
    # Half a cell off the nodes, CIC spreads rows that are two cells apart evenly over the mesh.
    cell = BOX / side
    q = lattice([side, side // 2, side // 2], [cell, 2 * cell, 2 * cell], offset=cell / 2)
    shape = np.sin(WAVE * q) * [1, 0, 0]
    growth = cosmology.growth(START)
    speed = START * cosmology.hubble(START) * amplitude * growth.first_rate / growth.first
    config = comoving_run(gpusim, cosmology, q + amplitude * shape, speed * shape) | {
        "gravity.mesh": side,
        "gravity.green": green,
        "time.end": end,
        "time.steps": steps,
        "pipeline.device": device,
    }
    final = read_snapshot(gpusim.run(config).snapshots[-1])
    return shape, separation(final.positions, q, BOX), final.velocities


def amplitude_of(shape, values):
    return (values * shape).sum() / (shape**2).sum()


def test_zeldovich_pancake(gpusim, device):
    end = 0.5  # The sheets would cross at a = 1.
    side = 256 if device == "gpu" else 128
    shape, moved, _ = evolve_wave(gpusim, device, EINSTEIN_DE_SITTER, side, START / WAVE, end, 100)
    largest = end / WAVE
    print(f"largest error: {np.abs(moved - largest * shape).max() / largest:.1e}")
    assert np.abs(moved - largest * shape).max() < 0.01 * largest


@pytest.mark.slow
@pytest.mark.parametrize("cosmology", [LCDM, W0_WA], ids=["lcdm", "w0_wa"])
def test_linear_growth(gpusim, device, cosmology):
    amplitude = 0.04
    shape, moved, _ = evolve_wave(gpusim, device, cosmology, 256, amplitude, 1.0, 200)
    expected = amplitude * cosmology.growth(1).first / cosmology.growth(START).first
    assert amplitude_of(shape, moved) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    "cosmology", [LCDM, W0_WA, Cosmology(0.4, 0.2)], ids=["lcdm", "w0_wa", "curved"]
)
def test_linear_growth_on_a_coarse_mesh(gpusim, cosmology):
    side, amplitude = 32, 0.05
    shape, moved, velocities = evolve_wave(
        gpusim, "cpu", cosmology, side, amplitude, 1.0, 200, "plain"
    )

    # The mesh weakens the force on a slightly displaced lattice by exactly this factor.
    strength = np.cos(np.pi / side) ** 2
    initial = cosmology.growth(START)
    final = cosmology.evolve(initial, START, 1.0, strength)
    scale = amplitude / initial.first
    assert amplitude_of(shape, moved) == pytest.approx(scale * final.first, rel=2e-3)
    speed = scale * cosmology.hubble(1) * final.first_rate
    assert amplitude_of(shape, velocities) == pytest.approx(speed, rel=2e-3)


@pytest.mark.parametrize("comoving", [False, True], ids=["static", "comoving"])
def test_doubling_the_steps_quarters_the_error(gpusim, device, comoving):
    if comoving:
        positions, _, _ = clustered(4000, BOX)
        config = comoving_run(gpusim, LCDM, positions, None)
        config |= {"time.start": 0.6, "input.velocity": "none"}
    else:
        config = small_run(gpusim.folder, 4000) | {"time.end": 0.1}
    config |= {"gravity.mesh": 16, "pipeline.device": device}

    coarse, middle, fine = (
        read_snapshot(gpusim.run(config | {"time.steps": steps}).snapshots[-1])
        for steps in (8, 16, 32)
    )

    def differences(a, b):
        moved = separation(a.positions, b.positions, a.box)
        return np.array([rms(moved), rms(a.velocities - b.velocities)])

    ratios = differences(coarse, middle) / differences(middle, fine)
    assert ratios == pytest.approx([4, 4], abs=0.5)


def test_an_output_time_splits_its_step(gpusim, device):
    config = small_run(gpusim.folder) | {"output.times": [0, 0.1, 0.125], "pipeline.device": device}
    config["gravity.green"] = "plain"
    snapshots = [read_snapshot(path) for path in gpusim.run(config).snapshots]
    assert [snapshot.time for snapshot in snapshots] == [0, 0.1, 0.125, 0.25]

    positions, velocities, masses = clustered(1000, box=1)
    times = [0, 0.0625, 0.1, 0.125, 0.1875, 0.25]
    states = [(positions, velocities), *Mesh(1, 16).leapfrog(positions, velocities, masses, times)]
    for snapshot in snapshots:
        positions, velocities = states[times.index(snapshot.time)]
        assert rms(separation(snapshot.positions, positions, 1)) < 1e-6
        assert relative_error(snapshot.velocities, velocities) < 1e-5


def test_free_particles_slow_with_the_expansion(gpusim, device):
    q = lattice([8] * 3, BOX / 8, offset=1.0)
    velocity = np.array([3000.0, -2000.0, 500.0])
    config = comoving_run(gpusim, W0_WA, q, np.tile(velocity, (len(q), 1))) | {
        "gravity.mesh": 8,
        "time.start": 0.25,
        "time.steps": 3,
        "time.integrator": "leapfrog",  # Its drifts are exact.
        "output.redshifts": [2, 0.5],
        "pipeline.device": device,
    }
    snapshots = [read_snapshot(path) for path in gpusim.run(config).snapshots]
    assert [snapshot.time for snapshot in snapshots] == [1 / 3, 1 / 1.5, 1]
    for snapshot in snapshots:
        drift = quad(lambda a: 0.25 / (a**3 * W0_WA.hubble(a)), 0.25, snapshot.time)[0]
        assert relative_error(separation(snapshot.positions, q, BOX), velocity * drift) < 1e-4
        assert relative_error(snapshot.velocities, velocity * 0.25 / snapshot.time) < 1e-4


def test_outputs_between_steps_leave_the_trajectory_alone(gpusim, device):
    config = small_run(gpusim.folder) | {"pipeline.device": device}
    plain = gpusim.run(config | {"output.snapshots": False})
    outputs = {"output.times": [0, 0.0625, 0.1875], "output.fields": ["acceleration", "density"]}
    watched = gpusim.run(config | outputs)
    assert (len(plain.snapshots), len(watched.snapshots)) == (0, 4)
    assert watched.state_hash == plain.state_hash


def shell_power(snapshot, shells):
    """Power in shells one fundamental wide, from Fourier sums over the particles: no mesh."""
    numbers = np.arange(-shells, shells + 1)
    x, y, z = np.exp(2j * np.pi / snapshot.box * snapshot.positions.T[:, :, None] * numbers)
    modes = np.array([(y * x[:, [i]]).T @ z for i in range(len(numbers))])
    radius = np.linalg.norm(np.meshgrid(numbers, numbers, numbers), axis=0).round()
    return np.array([np.mean(np.abs(modes[radius == n]) ** 2) for n in range(1, shells + 1)])


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_power_spectrum_matches_gadget4(gpusim, device, shared, ranks, request):
    if ranks:
        request.getfixturevalue("mpi")
    folder = shared / "reference" / "gadget4"
    config = {
        "input.file": folder / "ic.hdf5",
        "gravity.mesh": 128,
        "time.end": 1.0,
        "time.steps": 200,
        "time.spacing": "log",
        "pipeline.device": device,
    }
    ours = read_snapshot(gpusim.run(config, ranks=ranks).snapshots[-1])
    theirs = read_snapshot(folder / "snap_z0.hdf5")

    half_nyquist = 8  # 32 particles a side.
    ratio = shell_power(ours, half_nyquist) / shell_power(theirs, half_nyquist)
    print("P(k) over GADGET-4's:", ratio.round(4))
    assert ratio[:4] == pytest.approx(1, abs=0.01)
    assert ratio == pytest.approx(1, abs=0.05)
