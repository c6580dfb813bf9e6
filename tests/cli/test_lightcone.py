"""The lightcone's particles and maps: against GADGET-4, exact motion, healpy and Limber."""

import re

import h5py
import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.spatial import KDTree

from batch import ONE_STEP, datasets
from particles import read_snapshot, separation
from reference_cosmology import LCDM

LIGHT = 299792.458
OBSERVER = np.array([30.0, -20.0, 250.0])
CONE = LCDM.config() | {
    "generate.per_side": 15,
    "box.size": 200,
    "time.start": 0.1,
    "time.steps": 9,
    "lightcone.observer": OBSERVER,
    "lightcone.redshift": 0.12,
    "lightcone.particles": True,
    "lightcone.nside": 8,
    "lightcone.shells": 3,
    "lightcone.source_redshifts": [0.07, 0.12],
}
NO_CONE = {key: None for key in CONE if key.startswith("lightcone")}
TREEPM = {"gravity.method": "treepm", "gravity.softening": 0.3, "time.steps": None}
TIMES = np.linspace(1, 0.2, 8001)
DISTANCES = -cumulative_trapezoid(LIGHT / (TIMES**2 * LCDM.hubble(TIMES)), TIMES, initial=0)


def distance_to(a):
    return np.interp(-a, -TIMES, DISTANCES)


def read_rows(path):
    with h5py.File(path) as file:
        rows = {name: data[:] for name, data in file["PartType1"].items()}
        return rows | {"Mass": file["Header"].attrs["MassTable"][1]}


def read_maps(run):
    with h5py.File(run.out / "maps.hdf5") as file:
        return {name: data[:] for name, data in file.items() if name != "Header"}


def read_box_shells(path):
    with h5py.File(path) as file:
        return [file[name][:] for name in ("BoxEdges", "BoxObservers", "BoxRotations")]


def read_rows_in_the_box(path):
    """By the manual's recipe."""
    rows, (edges, observers, rotations) = read_rows(path), read_box_shells(path)
    shell = np.searchsorted(edges[1:-1], np.linalg.norm(rows["Coordinates"], axis=1))
    for name in ("Coordinates", "Velocities"):
        rows[name] = np.einsum("nji,nj->ni", rotations[shell], rows[name])
    return rows | {"Coordinates": rows["Coordinates"] + observers[shell]}


def nearest_of_the_same_id(rows, ids, positions):
    tree = KDTree(np.column_stack([rows["Coordinates"], 1e4 * rows["ParticleIDs"]]))
    return tree.query(np.column_stack([positions, 1e4 * ids]))


@pytest.mark.parametrize("steps", [None, 4], ids=["individual", "four_steps"])
def test_the_rows_are_gadget4s(gpusim, device, shared, steps):
    folder = shared / "reference" / "lightcone"
    config = {"input.file": folder / "snap_start.hdf5", "pipeline.device": device}
    config |= {"gravity.method": "treepm", "gravity.softening": 0.08, "time.steps": steps}
    run = gpusim.run(config | {"lightcone.redshift": 1 / 0.981 - 1})
    ours, theirs = (read_rows(each / "lightcone.hdf5") for each in (run.out, folder))
    distances, match = nearest_of_the_same_id(ours, theirs["ParticleIDs"], theirs["Coordinates"])
    is_matched = distances < 0.02
    print(f"{len(ours['Ascale'])} rows; {np.sum(~is_matched)} of {len(match)} unmatched")
    assert np.mean(~is_matched) < 0.002
    assert len(set(match[is_matched])) > 0.998 * len(ours["Ascale"])
    assert np.abs(ours["Ascale"][match] - theirs["Ascale"])[is_matched].max() < 1e-5
    slips = np.linalg.norm(ours["Velocities"][match] - theirs["Velocities"], axis=1)
    assert np.median(slips) < 0.01 * np.median(np.linalg.norm(theirs["Velocities"], axis=1))


@pytest.mark.parametrize("integrator", ["bullfrog", "fastpm"])
def test_long_steps_follow_the_growing_mode(gpusim, device, integrator):
    """Two steps of a linear field: the crossings lie where snapshots at their times have them."""
    config = CONE | {"cosmology.sigma8": 0.02, "generate.order": 1, "time.steps": 2}
    config |= {"time.integrator": integrator, "pipeline.device": device, "lightcone.redshift": 0.2}
    run = gpusim.run(config)
    rows, end = read_rows_in_the_box(run.out / "lightcone.hdf5"), read_snapshot(run.snapshots[-1])
    start = read_snapshot(gpusim.run(config | NO_CONE | {"time.steps": 0}).snapshots[0])
    times = np.linspace(0.8, 1, 21)
    growths = [LCDM.growth(a) for a in times]
    first, last = LCDM.growth(0.1).first, growths[-1].first
    growth = np.interp(rows["Ascale"], times, [each.first for each in growths])
    rate = np.interp(rows["Ascale"], times, [each.first_rate for each in growths])
    index = np.searchsorted(end.ids, rows["ParticleIDs"])
    field = separation(end.positions, start.positions, 200)[index] / (last - first)
    expected = start.positions[index] + field * (growth - first)[:, None]
    errors = separation(rows["Coordinates"], expected, 200)
    assert np.std(errors) < 0.01 * np.std(field * last)
    speeds = field * (rate * rows["Ascale"] * LCDM.hubble(rows["Ascale"]))[:, None]
    assert np.std(rows["Velocities"] - speeds) < 0.08 * np.std(speeds)


@pytest.mark.parametrize(
    "keys",
    [{}, TREEPM, {"time.integrator": "leapfrog"}, {"particles.precision": "extended"}],
    ids=["pm", "treepm", "leapfrog", "extended"],
)
def test_each_copy_of_a_particle_crosses_once(gpusim, device, keys):
    config = CONE | keys | {"lightcone.rotate": False, "output.redshifts": [0.12]}
    run = gpusim.run(config | {"pipeline.device": device})
    rows, entering = read_rows(run.out / "lightcone.hdf5"), read_snapshot(run.snapshots[0])
    radii = np.linalg.norm(rows["Coordinates"], axis=1)
    assert np.abs(radii - distance_to(rows["Ascale"])).max() < 2e-3
    copies = 200 * (np.indices((7, 7, 7)).reshape(3, -1).T - 3)
    places = (entering.positions - OBSERVER % 200 + copies[:, None]).reshape(-1, 3)
    ids = np.tile(entering.ids, len(copies))
    depths = np.linalg.norm(places, axis=1) - distance_to(1 / 1.12)
    assert np.sum(depths < -0.05) <= len(radii) <= np.sum(depths < 0.05)
    distances, match = nearest_of_the_same_id(rows, ids[depths < -0.05], places[depths < -0.05])
    assert distances.max() < 5
    assert len(set(match)) == len(match)


@pytest.mark.parametrize("steps", [1, 9])
def test_each_shell_is_the_box_turned_and_shifted(gpusim, device, steps):
    """The particles move by under 0.02. One step crosses all three shells."""
    config = CONE | {"cosmology.sigma8": 5e-4, "lightcone.redshift": 0.19, "time.steps": steps}
    run = gpusim.run(config | {"pipeline.device": device})
    rows, end = read_rows(run.out / "lightcone.hdf5"), read_snapshot(run.snapshots[-1])
    edges, observers, rotations = read_box_shells(run.out / "lightcone.hdf5")
    assert edges == pytest.approx([0, 200, 400, distance_to(1 / 1.19)])
    assert np.array_equal(observers[0], OBSERVER)
    assert np.array_equal(rotations[0], np.eye(3))
    assert np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3))
    assert np.linalg.det(rotations) == pytest.approx(1)

    copies = 200 * (np.indices((7, 7, 7)).reshape(3, -1).T - 3)
    ids = np.tile(end.ids, len(copies))
    counts, _ = np.histogram(np.linalg.norm(rows["Coordinates"], axis=1), edges)
    assert counts == pytest.approx(4 * np.pi / 3 * np.diff(edges**3) * (15 / 200) ** 3, rel=0.01)
    for near, far, observer, rotation, count in zip(
        edges[:-1], edges[1:], observers, rotations, counts, strict=True
    ):
        places = (end.positions - observer % 200 + copies[:, None]).reshape(-1, 3) @ rotation.T
        outside = np.abs(np.linalg.norm(places, axis=1) - (near + far) / 2) - (far - near) / 2
        is_in = outside < -0.02
        assert np.sum(is_in) <= count <= np.sum(outside < 0.02)
        distances, match = nearest_of_the_same_id(rows, ids[is_in], places[is_in])
        assert distances.max() < 0.02
        assert len(set(match)) == len(match)


def test_a_deep_sky_has_no_pattern_along_the_axes(gpusim):
    healpy = pytest.importorskip("healpy")
    config = LCDM.config() | {"generate.per_side": 12, "box.size": 128, "time.steps": 5}
    config |= {"lightcone.redshift": 0.4, "lightcone.source_redshifts": [0.4]}
    config |= {"lightcone.nside": 32, "output.snapshots": False}
    runs = [gpusim.run(config | {"generate.seed": seed}) for seed in range(3)]
    assert "lightcone.rotate = true: the cone is 8.4" in runs[0].stderr
    assert "rotate = true" in (runs[0].out / "config.toml").read_text()
    kappa = np.array([read_maps(run)["Convergence"][0] for run in runs])
    is_on_axis = np.abs(healpy.pix2vec(32, np.arange(12 * 32**2))).max(axis=0) > np.cos(0.1)
    assert kappa[:, is_on_axis].var() / kappa[:, ~is_on_axis].var() == pytest.approx(1, abs=0.3)


def test_a_cone_within_one_box_is_not_turned(gpusim):
    config = CONE | {"lightcone.redshift": 0.06, "lightcone.source_redshifts": None}
    run = gpusim.run(config)
    assert "rotate = false" in (run.out / "config.toml").read_text()
    assert cone_files(gpusim.run(config | {"lightcone.rotate": True})) == cone_files(run)


def test_the_maps_hold_the_rows_mass(gpusim, device):
    run = gpusim.run(CONE | {"pipeline.device": device})
    rows, maps = read_rows(run.out / "lightcone.hdf5"), read_maps(run)
    assert maps["ShellEdges"] == pytest.approx(np.linspace(0, distance_to(1 / 1.12), 4))
    counts, _ = np.histogram(np.linalg.norm(rows["Coordinates"], axis=1), maps["ShellEdges"])
    assert maps["Mass"].sum(axis=1, dtype=float) / rows["Mass"] == pytest.approx(counts, abs=1.1)
    assert maps["Mass"].sum(dtype=float) == pytest.approx(len(rows["Ascale"]) * rows["Mass"])
    assert maps["Convergence"].shape == (2, 768)
    assert "Lensing convergence" in (run.out / "report.html").read_text()


@pytest.mark.parametrize("nside", [1, 16, 1024])
def test_the_pixels_are_healpys(gpusim, nside):
    healpy = pytest.importorskip("healpy")
    run = gpusim.run(CONE | {"lightcone.nside": nside, "lightcone.source_redshifts": None})
    rows = read_rows(run.out / "lightcone.hdf5")
    pixels = healpy.vec2pix(nside, *rows["Coordinates"].astype(float).T)
    counts = np.rint(read_maps(run)["Mass"].sum(axis=0) / rows["Mass"])
    misplaced = np.abs(counts - np.bincount(pixels, minlength=12 * nside**2)).sum() / 2
    assert misplaced <= 3e-7 * nside * len(pixels) + 1  # Those on an edge, to rounding.


def convergence_over_limber(gpusim, seed, depth=0.3, side=64, box=512, nside=256):
    """For each l up to 128."""
    healpy = pytest.importorskip("healpy")
    redshifts = np.linspace(depth, 0, 3)
    config = LCDM.config() | {"generate.per_side": side, "generate.seed": seed, "box.size": box}
    config |= {"time.integrator": "bullfrog", "time.steps": 5, "output.snapshots": False}
    config |= {"output.redshifts": redshifts, "output.power_spectrum": True}
    config |= {"lightcone.redshift": depth, "lightcone.nside": nside, "lightcone.shells": 1}
    run = gpusim.run(
        config | {"lightcone.source_redshifts": [depth], "output.power_mesh": 3 * side}
    )
    spectra = [np.loadtxt(f, delimiter=",", skiprows=1) for f in sorted(run.out.glob("power_*"))]
    radii = np.linspace(0, distance_to(1 / (1 + depth)), 400)[1:]
    times = np.interp(radii, DISTANCES, TIMES)
    weights = (1.5 * 0.3 * (100 / LIGHT) ** 2 * (1 - radii / radii[-1]) / times) ** 2
    shares = np.array([np.interp(times, 1 / (1 + redshifts), each) for each in np.eye(3)])
    ells = np.arange(129)
    k = (ells[:, None] + 0.5) / radii
    shot_noise = (box / side) ** 3
    powers = np.array([np.interp(k, *table.T[:2], right=shot_noise) for table in spectra])
    limber = np.einsum("tlr,tr,r->l", powers, shares, weights) * radii[0]
    window = np.exp(-(ells**2) * healpy.nside2pixarea(nside) / 12)  # Of a pixel.
    return healpy.anafast(read_maps(run)["Convergence"][0], lmax=128) / window / limber


def test_the_convergence_has_limbers_spectrum(gpusim):
    """One sky is not enough: much of its power is from the few structures nearby."""
    ratios = np.mean([convergence_over_limber(gpusim, seed) for seed in range(4)], axis=0)
    for band in (np.arange(20, 64), np.arange(64, 129)):
        ratio = np.average(ratios[band], weights=2 * band + 1)
        print(f"l = {band[0]} to {band[-1]}: {ratio:.4f}")
        assert ratio == pytest.approx(1, abs=0.05)


def cone_files(run):
    return [datasets(run.out / name) for name in ("lightcone.hdf5", "maps.hdf5")]


@pytest.mark.parametrize("keys", [{}, TREEPM], ids=["pm", "treepm"])
def test_the_cone_changes_no_bit_of_the_run_and_no_layout_one_of_the_cone(gpusim, device, keys):
    config = CONE | keys | {"pipeline.device": device}
    run = gpusim.run(config)
    assert gpusim.run(config | NO_CONE).state_hash == run.state_hash
    other = gpusim.run(config | {"pipeline.layout": "aosoa", "pipeline.order": "random"})
    assert cone_files(other) == cone_files(run)


@pytest.mark.parametrize("keys", [{"time.steps": 6}, TREEPM], ids=["pm", "treepm"])
def test_a_resume_neither_loses_nor_repeats_a_row(gpusim, device, keys):
    config = CONE | keys | {"pipeline.device": device, "time.start": 0.85}
    unbroken = gpusim.run(config)
    config |= {"output.dir": "stopped"}
    run = gpusim.run(config, *ONE_STEP, status=75)
    for _ in range(3):
        for spool in (*run.out.glob("*.rows"), *run.out.glob("*.shells")):
            with spool.open("ab") as file:
                file.write(b"what a killed run wrote after its checkpoint")
        gpusim.run(config, "--resume", *ONE_STEP, status=75)
    assert cone_files(gpusim.run(config, "--resume")) == cone_files(unbroken)
    assert not [*run.out.glob("*.rows"), *run.out.glob("*.shells")]


@pytest.mark.parametrize(
    "keys", [{}, pytest.param(TREEPM, marks=pytest.mark.slow)], ids=["pm", "treepm"]
)
def test_several_ranks_see_the_same_cone(gpusim, spread, keys):
    config = CONE | keys | {"pipeline.device": spread[0], "gravity.mesh": 32}
    one, several = gpusim.run(config), gpusim.run(config, ranks=spread[1])
    rows, others = (read_rows(run.out / "lightcone.hdf5") for run in (one, several))
    assert len(others["Ascale"]) == pytest.approx(len(rows["Ascale"]), abs=3)
    distances, _ = nearest_of_the_same_id(others, rows["ParticleIDs"], rows["Coordinates"])
    assert np.sum(distances > 0.02) <= 3
    masses = [read_maps(run)["Mass"] / rows["Mass"] for run in (one, several)]
    assert np.abs(masses[0] - masses[1]).sum() < 1e-3 * masses[0].sum()


def test_a_dry_run_gives_the_size(gpusim):
    planned = re.search(r"about (\d+) rows", gpusim.run(CONE, "--dry-run").stdout)
    rows = read_rows(gpusim.run(CONE).out / "lightcone.hdf5")
    assert int(planned[1]) == pytest.approx(len(rows["Ascale"]), rel=0.02)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("redshift", 9.5),
        ("redshift", None),
        ("nside", 12),
        ("nside", 0),
        ("nside", None),
        ("source_redshifts", [0.13]),
        ("observer", [1, 2]),
    ],
)
def test_a_bad_key_is_refused_by_name(gpusim, key, value):
    run = gpusim.run(CONE | {f"lightcone.{key}": value}, status=2)
    assert f"lightcone.{key}" in run.error
    assert not run.out.exists()


def test_the_depth_is_held_to_its_limit_in_the_units_that_the_mass_reveals(gpusim):
    """The file states no units, and its box of 20,000 is 20 Mpc/h."""
    sites = np.indices((8, 8, 8)).reshape(3, -1).T
    counts = [0, len(sites), 0, 0, 0, 0]
    mass = 0.3 * 27.7475 * 20**3 / len(sites)
    with h5py.File(gpusim.folder / "kpc.hdf5", "w") as file:
        header = file.create_group("Header").attrs
        header.update(NumPart_ThisFile=counts, NumPart_Total=counts, NumFilesPerSnapshot=1)
        header.update(BoxSize=2e4, MassTable=[0, mass, 0, 0, 0, 0], Time=0.1, Redshift=9)
        header.update(Omega0=0.3, OmegaLambda=0.7, HubbleParam=0.7)
        file["PartType1/Coordinates"] = (sites + 0.5) * 2500
        file["PartType1/Velocities"] = np.zeros(sites.shape)
    config = {"input.file": "kpc.hdf5", "time.steps": 4, "lightcone.redshift": 3}
    assert "boxes deep, and the limit is 40" in gpusim.run(config, "--dry-run", status=2).error
