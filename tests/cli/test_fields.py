"""Initial conditions from the user's noise, and with local non-Gaussianity."""

import h5py
import numpy as np
import pytest

import reference_fields
from particles import lattice, read_snapshot, relative_error, separation
from reference_cosmology import LCDM
from runner import ROOT

BOX, SIDE, START, N_S = 200.0, 12, 0.5, 0.95  # Late, so that displacements dwarf their rounding.
LPT = LCDM.config() | {
    "generate.per_side": SIDE,
    "generate.seed": 7,
    "box.size": BOX,
    "time.start": START,
    "pipeline.device": "cpu",
}


def white(side=SIDE):
    return np.random.default_rng(side).normal(size=[side] * 3)


def saved(gpusim, values, name="noise.npy"):
    np.save(gpusim.folder / name, values)
    return {"generate.noise": name}


def phase_space(path):
    """Displacements from the lattice, and velocities."""
    snapshot = read_snapshot(path)
    side = round(len(snapshot.ids) ** (1 / 3))
    sites = lattice([side] * 3, snapshot.box / side, offset=snapshot.box / side / 2)
    return separation(snapshot.positions, sites, snapshot.box), snapshot.velocities


def assert_same_particles(path, expected):
    for found, wanted in zip(phase_space(path), phase_space(expected), strict=True):
        assert relative_error(found, wanted) < 1e-5


def write_noise(gpusim, config, name):
    gpusim.command("generate", "--config", gpusim.write_config(config), "--noise", name)
    return {"generate.noise": name}


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("noise.npy", {}),
        ("noise.hdf5", {"generate.per_side": 9, "generate.order": 3, "generate.paired": True}),
        ("noise.h5", {"generate.f_nl": 500, "cosmology.m_nu": 0.3, "cosmology.omega_lambda": None}),
    ],
)
def test_a_seeds_noise_gives_its_particles(gpusim, device, name, changes):
    config = LPT | changes | {"pipeline.device": device}
    again = write_noise(gpusim, config, name) | {"generate.seed": 8, "generate.per_side": None}
    assert_same_particles(gpusim.generate(config | again), gpusim.generate(config))


@pytest.mark.parametrize("side", [6, 7])
def test_smaller_noise_sets_the_long_waves_and_the_seed_the_rest(gpusim, device, side):
    config = LPT | {"pipeline.device": device}
    own = write_noise(gpusim, config | {"generate.per_side": side}, "own.npy")
    assert_same_particles(gpusim.generate(config | own), gpusim.generate(config))

    write_noise(gpusim, config, "seed.npy")
    write_noise(gpusim, config | saved(gpusim, white(side)), "mixed.npy")

    def modes(values, numbers):
        """Summed over the cells' centres."""
        waves = np.exp(-2j * np.pi * np.outer(numbers, np.arange(len(values)) + 0.5) / len(values))
        return np.einsum("xyz,ix,jy,kz->ijk", values, waves, waves, waves) / len(values) ** 1.5

    numbers = np.arange(-5, 6)
    expected = modes(np.load(gpusim.folder / "seed.npy"), numbers)
    is_long = np.abs(numbers) < side / 2
    expected[np.ix_(*[is_long] * 3)] = modes(white(side) - white(side).mean(), numbers[is_long])
    assert modes(np.load(gpusim.folder / "mixed.npy"), numbers) == pytest.approx(expected, abs=1e-5)


def test_any_order_and_type_of_the_values_is_read(gpusim):
    expected = gpusim.generate(LPT | saved(gpusim, white().astype("f4")))
    fortran = saved(gpusim, np.asfortranarray(white().astype(">f8")))
    assert_same_particles(gpusim.generate(LPT | fortran), expected)
    with h5py.File(gpusim.folder / "chain.h5", "w") as file:
        file["step"] = [3]
        file.create_dataset("sample/s", data=white(), chunks=(5, 5, 5), compression="gzip")
    with h5py.File(gpusim.folder / "matlab.mat", "w", userblock_size=512) as file:
        file.create_dataset("s", data=white().T).attrs["MATLAB_class"] = np.bytes_("double")
    np.savez_compressed(gpusim.folder / "chain.npz", step=[3], s=white())
    for name in ("chain.h5", "matlab.mat", "chain.npz"):
        assert_same_particles(gpusim.generate(LPT | {"generate.noise": name}), expected)


@pytest.mark.parametrize(("f_nl", "unit"), [(0, 1), (1000, 1), (-300, 1000)])
def test_the_field_agrees_with_a_calculation_in_double(gpusim, device, f_nl, unit):
    config = LPT | saved(gpusim, white()) | {"generate.f_nl": f_nl, "generate.order": 1}
    config |= {
        "generate.spectrum": reference_fields.write_table(gpusim.folder / "pk.txt", LCDM, N_S),
        "cosmology.n_s": N_S,
        "box.size": BOX * unit,
        "units.length": "Mpc" if unit == 1 else "kpc",
        "pipeline.device": device,
    }
    found = phase_space(gpusim.generate(config))[0] / unit
    expected, gaussian = (
        reference_fields.displacements(white(), BOX, LCDM, START, N_S, f) for f in (f_nl, 0)
    )
    assert relative_error(found, expected) < 2e-5
    assert f_nl == 0 or relative_error(found - gaussian, expected - gaussian) < 2e-3


def test_f_nl_under_cambs_table_has_its_primordial_amplitude(gpusim):
    """The part that is odd in f_nl is the potential's square, coloured as the density is."""
    camb = {"omega_m": 0.31, "omega_b": 0.049, "h": 0.68, "n_s": 0.965, "t_cmb": 2.7255}
    config = LPT | {f"cosmology.{key}": value for key, value in camb.items()}
    config |= {"generate.spectrum": ROOT / "configs/camb_z0.txt", "cosmology.omega_lambda": None}
    config |= {"generate.order": 1, "generate.check_noise": False}
    wave = np.cos(2 * np.pi * (np.indices([SIDE] * 3)[0] + 0.5) / SIDE)
    k = 2 * np.pi / BOX
    a_s = 2.05e-9 * (0.68 / 0.7) ** 0.035  # At the reference's pivot.
    phi, harmonic = (
        np.sqrt(reference_fields.potential_power(each, 0.965, a_s) * (SIDE / BOX) ** 3)
        for each in (k, 2 * k)
    )
    equivalent = wave + 3000 * (phi * wave) ** 2 / harmonic
    gaussian, found, expected = (
        phase_space(gpusim.generate(config | saved(gpusim, noise) | {"generate.f_nl": f_nl}))[0]
        for noise, f_nl in ((wave, 0), (wave, 3000), (equivalent, 0))
    )
    assert relative_error(found - gaussian, expected - gaussian) < 0.01


@pytest.mark.parametrize("side", [SIDE, 5])
def test_ranks_make_the_same_field(gpusim, spread, side):
    device, ranks = spread
    config = LPT | saved(gpusim, np.asfortranarray(white(side))) | {"generate.f_nl": 1000}
    config |= {"time.steps": 0, "pipeline.device": device}
    assert_same_particles(gpusim.run(config, ranks=ranks).snapshots[0], gpusim.generate(config))


def with_nan(values):
    values[1, 2, 3] = np.nan
    return values


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (white()[:, :, :-1], "its shape is (12, 12, 11)"),
        (white().ravel(), "its shape is (1728)"),
        (white(13), "generate.per_side is only 12"),
        (white() + 0j, "not real numbers"),
        (with_nan(white()), "the value at (1, 2, 3) is nan"),
        (white() * 1.2, "generate.check_noise"),
        (white() * 0.75, "its variance is 0.5"),
        (np.kron(white(6), np.ones([2] * 3)) / white(6).std(), "it is not white"),
    ],
)
def test_noise_that_cannot_be_meant_is_refused(gpusim, values, words):
    run = gpusim.run(LPT | saved(gpusim, values), "--dry-run", status=2)
    assert "generate.noise" in run.error
    assert words in run.error


@pytest.mark.parametrize("option", ["--out", "--noise"])
def test_generate_never_replaces_the_noise(gpusim, option):
    with h5py.File(gpusim.folder / "noise.h5", "w") as file:
        file["noise"] = white()
    config = gpusim.write_config(LPT | {"generate.noise": "noise.h5"})
    words = ("generate", "--config", config, option, "noise.h5", "--overwrite")
    assert "the config reads it" in gpusim.command(*words, status=2).error


def test_f_nl_needs_the_slope_of_a_table(gpusim):
    table = reference_fields.write_table(gpusim.folder / "pk.txt", LCDM, 1.0)
    config = LPT | {"generate.spectrum": table, "generate.f_nl": 100}
    assert "cosmology.n_s" in gpusim.run(config, "--dry-run", status=2).error
    assert "warning" not in gpusim.run(config | {"cosmology.n_s": 1}, "--dry-run").stderr


def test_a_run_does_not_resume_with_other_noise(gpusim):
    config = LPT | saved(gpusim, white()) | {"time.steps": 2, "output.dir": "out"}
    gpusim.run(config)
    gpusim.run(config, "--resume")
    saved(gpusim, -white())
    assert "generate.noise" in gpusim.run(config, "--resume", status=2).error
