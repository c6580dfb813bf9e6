"""Centres, spherical masses and subhalos: against GADGET-4's, NumPy's, and planted ones."""

import h5py
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from batch import datasets
from input_files import G_IN_MPC, KPC, MPC, SOLAR_MASS, Particles, write_snapshot
from particles import Snapshot, lattice, read_snapshot, separation, write_arrays
from reference_halos import read_halos
from systems import directions

ALL = {"output.halo_masses": True, "output.subhalos": True, "output.halo_members": True}
OMEGA_M = 0.31
MEAN_DENSITY = 3 * OMEGA_M * 100**2 / (8 * np.pi * G_IN_MPC)

# A snapshot, its catalogue, and the softening of the particles that link.
GADGET4 = {
    "z0": ("gadget4/snap_z0", "subfind/subfind_z0", 0.08),
    "z1": ("gadget4/snap_z1", "subfind/subfind_z1", 0.08),
    "zoom": ("zoom/snap_z0", "zoom/subfind_z0", 0.015),
}


def columns(path):
    with h5py.File(path) as file:
        return {name: data[:] for key in ("Group", "Subhalo") for name, data in file[key].items()}


def thresholds(a):
    matter = OMEGA_M / (OMEGA_M + (1 - OMEGA_M) * a**3)
    top_hat = 18 * np.pi**2 + 82 * (matter - 1) - 39 * (matter - 1) ** 2
    over_critical = {"Crit200": 200, "Crit500": 500, "Mean200": 200 * matter, "TopHat200": top_hat}
    return {name: MEAN_DENSITY * value / matter for name, value in over_critical.items()}


def assert_masses_are_at_crossings(snapshot, halos):
    for row, centre in enumerate(halos["GroupPosMinPot"]):
        radii = np.linalg.norm(separation(snapshot.positions, centre, snapshot.box), axis=1)
        order = np.argsort(radii)
        radii, inside = radii[order], np.cumsum(snapshot.masses[order])
        for name, density in thresholds(snapshot.time).items():
            mass, radius = (halos[f"Group_{what}_{name}"][row] for what in "MR")
            needed = 4 / 3 * np.pi * density * radii**3
            innermost = inside[np.argmax(inside[:-1] < needed[1:] * 1.0001)]
            outermost = inside[np.flatnonzero(inside > needed * 0.9999)[-1]]
            if mass == 0:
                assert innermost < 5.001 * inside[0]
                continue
            assert innermost * 0.9999 <= mass <= outermost * 1.0001
            assert mass == pytest.approx(4 / 3 * np.pi * density * radius**3, rel=1e-3)


def analyse_gadget4(gpusim, device, shared, case):
    snapshot, catalogue, softening = GADGET4[case]
    file = shared / "reference" / f"{snapshot}.hdf5"
    config = {"input.file": file, "time.steps": 0, "pipeline.device": device}
    config |= {"gravity.method": "treepm", "gravity.softening": softening}
    ours = columns(gpusim.run(config | ALL).out / "halos_000.hdf5")
    return read_snapshot(file), ours, columns(shared / "reference" / f"{catalogue}.hdf5")


def test_centres_and_masses_are_gadget4s(gpusim, device, shared):
    are_same = []
    for case, (_, _, softening) in GADGET4.items():
        snapshot, ours, theirs = analyse_gadget4(gpusim, device, shared, case)
        assert_masses_are_at_crossings(snapshot, ours)
        centres = KDTree(ours["GroupPosMinPot"], boxsize=snapshot.box)
        distances, _ = centres.query(theirs["GroupPos"][theirs["GroupNsubs"] > 0])
        print(f"{case}: {np.sum(distances < softening)} of {len(distances)} centres")
        assert distances[0] < softening
        are_same.extend(distances < softening)
    assert np.mean(are_same) >= 0.95


@pytest.mark.parametrize("case", GADGET4)
def test_subhalos_are_gadget4s(gpusim, device, shared, case):
    snapshot, ours, theirs = analyse_gadget4(gpusim, device, shared, case)
    distances, match = KDTree(ours["SubhaloPos"], boxsize=snapshot.box).query(theirs["SubhaloPos"])
    is_near = distances * snapshot.time < theirs["SubhaloHalfmassRad"] / 2
    is_alike = np.abs(np.log2(ours["SubhaloLen"][match] / theirs["SubhaloLen"])) < 1
    large = theirs["SubhaloLen"] >= 50
    found = large & is_near & is_alike
    extra = np.setdiff1d(np.flatnonzero(ours["SubhaloLen"] >= 50), match[is_near])
    satellites = theirs["SubhaloRankInGr"] > 0
    print(f"{found.sum()} of {large.sum()} found, and {len(extra)} more;", end=" ")
    print(f"{(found & satellites).sum()} of {(large & satellites).sum()} satellites")
    assert found.sum() >= 0.85 * large.sum()
    assert len(extra) <= 0.15 * large.sum()
    for name in ("Mass", "Vmax", "HalfmassRad", "VmaxRad"):
        errors = np.abs(ours[f"Subhalo{name}"][match] / theirs[f"Subhalo{name}"] - 1)[found]
        print(f"{name}: median {np.median(errors):.4f}, most {errors.max():.4f}")
        assert np.median(errors) < 0.03
    slips = np.linalg.norm(ours["SubhaloVel"][match] - theirs["SubhaloVel"], axis=1)
    assert np.median((slips / theirs["SubhaloVmax"])[found]) < 0.02


BOX, A, PARTICLE_MASS = 20.0, 0.5, MEAN_DENSITY * 20.0**3 / 16384
HOST, SATELLITE, PASSERS = 4000, 400, 100
CENTRE, OFFSET, ORBIT = np.array([19.9, 0.05, 10.0]), np.array([0.5, 0, 0]), np.array([0, 900, 0])


def plummer(random, count, radius):
    """Comoving positions, and peculiar velocities of a third of the escape speed."""
    radii = radius / np.sqrt(random.uniform(0, 0.95, count) ** (-2 / 3) - 1)
    escape = np.sqrt(2 * G_IN_MPC * PARTICLE_MASS * count / (A * np.hypot(radii, radius)))
    return (
        radii[:, None] * directions(random, count),
        escape[:, None] / 3 * directions(random, count),
    )


def planted(gpusim, length=1.0, **keys):
    """A host across the box's edge, a satellite, and a dense clump that is too hot to be bound."""
    random = np.random.default_rng(5)
    host, satellite = plummer(random, HOST, 0.2), plummer(random, SATELLITE, 0.03)
    passers = plummer(random, PASSERS, 0.02)[0] - OFFSET, 2e4 * directions(random, PASSERS)
    field = lattice([26] * 3, BOX / 26, 0)
    field = field[np.linalg.norm(separation(field, CENTRE, BOX), axis=1) > 4]
    field = field[: 16384 - HOST - SATELLITE - PASSERS]
    pos = np.vstack([np.vstack([host[0], satellite[0] + OFFSET, passers[0]]) + CENTRE, field]) % BOX
    vel = np.vstack([host[1], satellite[1] + ORBIT, passers[1], 0 * field]) / np.sqrt(A)
    particles = Particles(pos * length, vel, np.full(16384, PARTICLE_MASS), np.arange(16384) + 7)
    header = {"BoxSize": BOX * length, "Time": A, "Redshift": 1 / A - 1, "HubbleParam": 0.7}
    header |= {"Omega0": OMEGA_M, "OmegaLambda": 1 - OMEGA_M, "UnitLength_in_cm": MPC / length}
    header |= {"UnitMass_in_g": 1e10 * SOLAR_MASS, "UnitVelocity_in_cm_per_s": 1e5}
    file = write_snapshot(gpusim.folder / f"planted_{length}.hdf5", {1: particles}, header)
    config = {"input.file": file, "time.steps": 0, "gravity.method": "treepm"}
    return config | ALL | {"gravity.softening": 0.005 * length} | keys


def test_a_planted_satellite_is_found_and_a_hot_clump_is_not(gpusim, device):
    config = planted(gpusim) | {"pipeline.device": device}
    run = gpusim.run(config)
    halos = columns(run.out / "halos_000.hdf5")
    assert_masses_are_at_crossings(read_snapshot(run.snapshots[0]), halos)
    assert list(halos["GroupNsubs"]) == [2]
    assert list(halos["SubhaloGroupNr"]) == [0, 0]
    assert halos["SubhaloLen"] == pytest.approx([HOST, SATELLITE], rel=0.1)
    assert halos["SubhaloLen"].sum() <= HOST + SATELLITE
    assert halos["SubhaloMass"] == pytest.approx(halos["SubhaloLen"] * PARTICLE_MASS, rel=1e-5)
    assert np.abs(separation(halos["SubhaloPos"][1], CENTRE + OFFSET, BOX)).max() < 0.02
    assert halos["SubhaloVel"][1] == pytest.approx(ORBIT, abs=100)
    assert 7 + HOST <= halos["SubhaloIDMostbound"][1] < 7 + HOST + SATELLITE
    # A Plummer sphere's, in physical units; the drawn 95 % of its mass hold all the particles.
    masses, radii = np.array([HOST, SATELLITE]) * PARTICLE_MASS / 0.95, A * np.array([0.2, 0.03])
    peak = np.sqrt(2 / 3**1.5 * G_IN_MPC * masses / radii)
    assert halos["SubhaloVmax"] == pytest.approx(peak, rel=0.06)
    assert halos["SubhaloHalfmassRad"] == pytest.approx(1.25 * radii, rel=0.12)


def test_the_spheres_of_many_groups_in_one_cluster_hold_all_that_lies_in_them(gpusim, device):
    """The cluster lies across the box's corner."""
    random = np.random.default_rng(2)
    x = plummer(random, 300, 1.5)[0]
    file = write_arrays(gpusim.folder / "pairs.h5", np.r_[x, x + 1e-4] % BOX)
    keys = {"input.file": file, "box.size": BOX, "cosmology.omega_m": OMEGA_M, "time.start": 1}
    keys |= {"time.steps": 0, "output.snapshots": False, "output.halo_masses": True}
    keys |= {"output.min_members": 2, "output.linking_length": 1e-3, "pipeline.device": device}
    run = gpusim.run(keys | {"input.velocity": "none"})
    with h5py.File(run.out / "halos_000.hdf5") as catalogue:
        halos = {name: data[:] for name, data in catalogue["Group"].items()}
    assert len(halos["GroupLen"]) == 300
    masses = np.full(600, MEAN_DENSITY * BOX**3 / 600)
    positions = np.r_[x, x + 1e-4] % BOX
    assert_masses_are_at_crossings(Snapshot(1, BOX, positions, None, None, masses, None), halos)


def test_the_centre_has_the_least_potential(gpusim, device):
    """In the lumpy groups of a real box, summed over all pairs."""
    config = {"generate.per_side": 32, "box.size": 16, "cosmology.omega_m": OMEGA_M}
    config |= {"gravity.method": "pm", "gravity.mesh": 64, "time.steps": 20}
    run = gpusim.run(config | ALL | {"pipeline.device": device})
    snapshot, halos = read_snapshot(run.snapshots[0]), read_halos(run.out / "halos_000.hdf5")
    assert halos["Len"][0] > 1000
    for members, centre in zip(halos["Members"], halos["PosMinPot"], strict=True):
        offsets = separation(snapshot.positions[np.isin(snapshot.ids, members)], centre, 16)
        apart = pdist(offsets) / (2.8 * 0.5 / 25) + 1e-30
        pairs, u = 1 / apart, apart[apart < 1]
        inner = 14 / 5 - 16 / 3 * u**2 + 48 / 5 * u**4 - 32 / 5 * u**5
        outer = 16 / 5 - 1 / (15 * u) - 32 / 3 * u**2 + 16 * u**3 - 48 / 5 * u**4 + 32 / 15 * u**5
        pairs[apart < 1] = np.where(u < 0.5, inner, outer)
        depths = squareform(pairs).sum(axis=1)
        assert depths[np.argmin(np.linalg.norm(offsets, axis=1))] > 0.998 * depths.max()


def test_kiloparsecs_give_the_same_halos(gpusim):
    mpc, kpc = (
        columns(gpusim.run(planted(gpusim, length)).out / "halos_000.hdf5")
        for length in (1.0, round(MPC / KPC))
    )
    for name in ("Group_M_Crit200", "SubhaloMass", "SubhaloVmax"):
        assert kpc[name] == pytest.approx(mpc[name], rel=5e-3)
    for name in ("Group_R_Crit200", "SubhaloHalfmassRad"):
        assert kpc[name] == pytest.approx(1000 * mpc[name], rel=5e-3)


def test_layout_and_order_change_no_bit(gpusim, device):
    config = planted(gpusim) | {"pipeline.device": device}
    other = {"pipeline.layout": "aos", "pipeline.order": "random"}
    files = [gpusim.run(each).out / "halos_000.hdf5" for each in (config, config | other)]
    assert datasets(files[0]) == datasets(files[1])


def test_several_ranks_find_the_same(gpusim, spread):
    config = planted(gpusim) | {"pipeline.device": spread[0]}
    one, several = (
        columns(gpusim.run(config, ranks=ranks).out / "halos_000.hdf5")
        for ranks in (None, spread[1])
    )
    assert one.keys() == several.keys()
    for name, values in one.items():
        np.testing.assert_allclose(several[name], values, rtol=1e-5, atol=1e-3, err_msg=name)


def test_the_new_columns_leave_the_old_ones_as_they_are(gpusim):
    config = planted(gpusim)
    plain = config | {"output.halo_masses": None, "output.subhalos": None, "output.halos": True}
    before, after = (datasets(gpusim.run(each).out / "halos_000.hdf5") for each in (plain, config))
    assert before.items() < after.items()


def test_a_box_without_halos_has_empty_columns(gpusim, device):
    config = {"generate.per_side": 9, "box.size": 100, "cosmology.omega_m": 0.3, "time.steps": 0}
    halos = columns(gpusim.run(config | ALL | {"pipeline.device": device}).out / "halos_000.hdf5")
    assert halos["Group_M_Crit200"].shape == (0,)
    assert halos["SubhaloPos"].shape == (0, 3)


def test_a_mesh_run_warns_that_it_does_not_resolve_them(gpusim):
    config = planted(gpusim) | {"gravity.method": "pm", "gravity.softening": None}
    run = gpusim.run(config | {"time.steps": 2, "time.end": 0.5001, "gravity.mesh": 32})
    assert any("warning" in line and "subhalos" in line for line in run.stderr.splitlines())


def test_yt_opens_the_catalogue(gpusim):
    yt = pytest.importorskip("yt")
    file = gpusim.run(planted(gpusim)).out / "halos_000.hdf5"
    file = file.rename(file.with_suffix(".0.hdf5"))  # yt takes every catalogue for a set of files.
    halos, data = columns(file), yt.load(str(file)).all_data()
    assert data["Group", "Group_M_Crit200"].d == pytest.approx(halos["Group_M_Crit200"])
    masses = data["Subhalo", "particle_mass"].to("Msun/h").d
    assert sorted(masses) == pytest.approx(sorted(1e10 * halos["SubhaloMass"]), rel=1e-3)
