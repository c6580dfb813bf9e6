"""Merger trees and the halos of a lightcone: made-up histories, and a small box."""

import re

import h5py
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial import KDTree

from batch import ONE_STEP, datasets
from particles import separation, write_arrays
from runner import Gpusim
from systems import directions

LINKS = ("Descendant", "MainProgenitor", "NextProgenitor", "FirstHaloInFOFgroup")
LINKS += ("NextHaloInFOFgroup",)


def read_trees(out):
    """With links that count from the start of the file, and the time of each row."""
    with h5py.File(out / "trees.hdf5") as file:
        trees = {name: data[:] for name, data in file["TreeHalos"].items()}
        starts = np.repeat(file["TreeTable/StartOffset"], file["TreeTable/Length"])
        trees["Times"] = file["TreeTimes/Time"][:]
    for name in LINKS:
        trees[name] = np.where(trees[f"Tree{name}"] < 0, -1, trees[f"Tree{name}"] + starts)
    return trees


def chain(links, row):
    rows = []
    while row >= 0:
        rows.append(row)
        row = links[row]
    return np.array(rows, int)


def plummer(random, count, radius):
    """In equilibrium for G = 1 and particles of mass 1 / 400."""
    radii = 1 / np.sqrt(random.uniform(0, 0.95, count) ** (-2 / 3) - 1)
    speeds = np.sqrt(random.beta(1.5, 4.5, count) * 2 / np.hypot(radii, 1) * count / 400 / radius)
    x, v = (each[:, None] * directions(random, count) for each in (radius * radii, speeds))
    return x - x.mean(axis=0), v - v.mean(axis=0)


def encounter(gpusim, device, count, radius, offset, velocity, end, times=None):
    """A sphere of 400 particles on the box's edge, and another. Gives the trees, whether each row's
    most bound particle is the second's, and the rows of the last time."""
    random = np.random.default_rng(3)
    (x, v), (y, w) = plummer(random, 400, 1), plummer(random, count, radius)
    file = write_arrays(
        gpusim.folder / "pair.h5",
        (np.r_[x, y + offset] + [0, 40, 40]) % 80,
        np.r_[v, w + velocity],
        np.full(400 + count, 1 / 400),
        np.arange(400 + count),
    )
    config = {"input.file": file, "box.size": 80, "box.boundary": "periodic", "units.G": 1}
    config |= {"gravity.softening": 0.15, "gravity.tolerance": 0.01, "time.accuracy": 0.1}
    config |= {"time.start": 0, "time.end": end, "output.times": times, "output.merger_trees": True}
    config |= {"output.linking_length": 0.15, "output.snapshots": False, "pipeline.device": device}
    trees = read_trees(gpusim.run(config).out)
    assert len(trees["Times"]) >= 8
    last = np.flatnonzero(trees["SnapNum"] == len(trees["Times"]) - 1)
    return trees, trees["SubhaloIDMostbound"] >= 400, last[trees["SubhaloLen"][last] > 50]


def assert_both_keep_their_branches(trees, is_second, last):
    assert sorted(is_second[last]) == [False, True]
    for row in last:
        branch = chain(trees["MainProgenitor"], row)
        assert trees["SnapNum"][branch[-1]] == 0
        assert np.all(is_second[branch] == is_second[row])
        assert trees["SubhaloPeakMass"][row] == trees["SubhaloMass"][branch].max()
        assert trees["SubhaloPeakVmax"][row] == trees["SubhaloVmax"][branch].max()


def test_a_satellite_that_sinks_merges_into_its_host(gpusim, device):
    trees, is_second, last = encounter(gpusim, device, 150, 0.8, [9, 0, 0], [-0.2, 0.05, 0], 60)
    assert len(last) == 1
    main = chain(trees["MainProgenitor"], last[0])
    assert trees["SnapNum"][main[-1]] == 0
    assert not is_second[main[-1]]
    (start,) = np.flatnonzero((trees["SnapNum"] == 0) & is_second)
    assert chain(trees["Descendant"], start)[-1] == last[0]


def test_a_flyby_is_no_merger(gpusim, device):
    trees, is_second, last = encounter(gpusim, device, 150, 0.6, [-15, 3, 0], [1.2, 0, 0], 26)
    assert_both_keep_their_branches(trees, is_second, last)
    is_central = trees["FirstHaloInFOFgroup"] == np.arange(len(is_second))
    assert is_central[last].all()
    assert not is_central[is_second].all()


def test_a_satellite_that_is_lost_in_the_centre_is_bridged(gpusim, device):
    head_on = {"offset": [-12, 0, 0], "velocity": [1, 0, 0], "end": 22, "times": [10.3]}
    trees, is_second, last = encounter(gpusim, device, 100, 0.6, **head_on)
    assert_both_keep_their_branches(trees, is_second, last)
    (row,) = last[is_second[last]]
    assert np.diff(trees["SnapNum"][chain(trees["MainProgenitor"], row)]).min() < -1


def test_a_near_equal_pair_does_not_swap(gpusim, device):
    trees, is_second, last = encounter(gpusim, device, 396, 1, [7, 0, 0], [0, 0.52, 0], 40)
    assert_both_keep_their_branches(trees, is_second, last)
    satellites = trees["FirstHaloInFOFgroup"] != np.arange(len(is_second))
    satellites &= trees["SubhaloLen"] > 100
    assert satellites.sum() >= 5
    assert len(set(is_second[satellites])) == 1


# It clusters as a box of a tenth of its size would, so that a small cone spans many catalogues.
SIZE, DEPTH = 300, 0.35
BOX = {"generate.per_side": 20, "box.size": SIZE, "cosmology.omega_m": 0.3, "time.start": 0.05}
BOX |= {"gravity.method": "pm", "gravity.mesh": 40, "time.steps": 24, "output.times": [0.6]}
BOX |= {"cosmology.sigma8": 3.5, "output.min_members": 10, "output.halo_members": True}
BOX |= {"lightcone.redshift": DEPTH, "lightcone.halos": True}


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    return Gpusim(tmp_path_factory.mktemp("box")).run(BOX)


def products(run):
    return [datasets(run.out / f"{name}.hdf5") for name in ("trees", "lightcone", "halos_001")]


def test_the_links_agree_with_each_other_and_with_the_catalogues(box):
    trees = read_trees(box.out)
    rows, snaps = np.arange(len(trees["SnapNum"])), trees["SnapNum"]
    assert np.array_equal(trees["TreeFirstProgenitor"], trees["TreeMainProgenitor"])
    for row in rows:
        progenitors = chain(trees["NextProgenitor"], trees["MainProgenitor"][row])
        assert sorted(progenitors) == list(rows[trees["Descendant"] == row])
        assert np.all(snaps[progenitors] < snaps[row])
        group = chain(trees["NextHaloInFOFgroup"], trees["FirstHaloInFOFgroup"][row])
        together = (snaps == snaps[row]) & (trees["GroupNr"] == trees["GroupNr"][row])
        assert sorted(group) == list(rows[together])
    assert np.all(trees["Descendant"][trees["TreeIndex"] == 0] == -1)
    for index, time in enumerate((0.6, 1)):
        now = trees["Times"][snaps] == time
        with h5py.File(box.out / f"halos_00{index}.hdf5") as file:
            assert sorted(trees["SubhaloNr"][now]) == list(range(len(file["Subhalo/SubhaloLen"])))
            for name in set(file["Subhalo"]) & set(trees):
                theirs = file["Subhalo"][name][:][trees["SubhaloNr"][now]]
                np.testing.assert_allclose(trees[name][now], theirs, rtol=1e-6, err_msg=name)
            masses = file["Group/Group_M_Crit200"][:][trees["GroupNr"][now]]
        is_central = (trees["FirstHaloInFOFgroup"] == rows)[now]
        np.testing.assert_allclose(trees["Group_M_Crit200"][now], masses * is_central, rtol=1e-6)
    assert "The largest halo" in (box.out / "report.html").read_text()


def test_every_number_has_the_width_that_sage_reads(box):
    with h5py.File(box.out / "trees.hdf5") as file:
        assert file["Header"].attrs["NumFiles"].dtype == np.int32
        assert file["Header"].attrs["Nhalos_Total"] == len(file["TreeHalos/SnapNum"])
        assert file["Header"].attrs["Ntrees_ThisFile"].itemsize == 8
        assert file["TreeTable/Length"].dtype == np.int32
        wide = {name for name, data in file["TreeHalos"].items() if data.dtype.itemsize != 4}
    assert wide == {"TreeID"}


def test_ytree_walks_them_in_the_right_units_whatever_those_of_the_run(gpusim, box):
    ytree = pytest.importorskip("ytree")
    units = {"units.length": "kpc", "units.mass": "Msun", "units.velocity": "km/s"}
    for run in (box, gpusim.run(BOX | units | {"box.size": 1000 * SIZE})):
        arbor = ytree.load(str(run.out / "trees.hdf5"))
        with h5py.File(box.out / "halos_001.hdf5") as file:
            mass, position = file["Subhalo/SubhaloMass"][0], file["Subhalo/SubhaloPos"][0]
        assert arbor.box_size.to("Mpc/h").d == pytest.approx(SIZE)
        assert arbor[0]["mass"].to("Msun/h").d == pytest.approx(1e10 * mass, rel=0.05)
        assert np.abs(separation(arbor[0]["position"].to("Mpc/h").d, position, SIZE)).max() < 5
        assert np.all(np.diff(arbor[0]["prog", "redshift"]) > 0)
        assert arbor[0]["prog", "redshift"][-1] > 1


def test_the_cone_has_each_branch_once_in_each_copy_of_the_box(box):
    trees = read_trees(box.out)
    with h5py.File(box.out / "lightcone.hdf5") as file:
        cone = {name: data[:] for name, data in file["Halo"].items()}
        edges, observers, turns = (file[f"Box{n}"][:] for n in ("Edges", "Observers", "Rotations"))
    x, rows = cone["Coordinates"].astype(float), cone["TreeRow"]
    distances = np.linalg.norm(x, axis=1)
    for row in range(0, len(x), 500):
        light = quad(lambda z: (0.3 * (1 + z) ** 3 + 0.7) ** -0.5, 0, cone["Redshift"][row])[0]
        assert distances[row] == pytest.approx(2997.92458 * light, abs=0.02)
    ra, dec = np.radians(cone["RA"]), np.radians(cone["Dec"])
    heading = np.c_[np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]
    np.testing.assert_allclose(heading * distances[:, None], x, atol=1e-3)
    doppler = (1 + cone["ObservedRedshift"]) / (1 + cone["Redshift"]) - 1
    receding = np.sum(heading * cone["Velocities"], axis=1)
    np.testing.assert_allclose(299792.458 * doppler, receding, atol=0.1)

    shell = np.searchsorted(edges[1:-1], distances)
    unwrapped = np.einsum("nji,nj->ni", turns[shell], x) + observers[shell]
    assert np.percentile(np.abs(separation(unwrapped, trees["SubhaloPos"][rows], SIZE)), 99) < 5
    first = np.array([chain(trees["MainProgenitor"], row)[-1] for row in range(rows.max() + 1)])
    apart = np.c_[unwrapped, SIZE * shell, SIZE * first[rows]]
    assert not KDTree(apart).query_pairs(SIZE / 2)
    assert f"{len(x):,}" in (box.out / "report.html").read_text()


def test_each_shell_of_the_cone_has_the_subhalos_of_the_nearest_catalogue(box):
    trees = read_trees(box.out)
    with h5py.File(box.out / "lightcone.hdf5") as file:
        times, rows = file["Halo/Ascale"][:], file["Halo/TreeRow"][:]
    middles = np.r_[0, np.sqrt(trees["Times"][1:] * trees["Times"][:-1]), 1]
    nearest = np.searchsorted(middles, times) - 1
    snaps = np.flatnonzero(middles > 1 / (1 + DEPTH))[:-3]
    assert len(snaps) >= 3
    for snap in snaps:
        far, near = (
            2997.92458 * quad(lambda a: (0.3 * a + 0.7 * a**4) ** -0.5, edge, 1)[0]
            for edge in middles[snap : snap + 2]
        )
        expected = np.sum(trees["SnapNum"] == snap) * 4 / 3 * np.pi * (far**3 - near**3) / SIZE**3
        assert np.sum(nearest == snap) == pytest.approx(expected, rel=0.05)
    # Only a subhalo that is well above min_members is carried across catalogues that lack it.
    later = np.flatnonzero(trees["MainProgenitor"] >= 0)
    gaps = later[trees["SnapNum"][later] > trees["SnapNum"][trees["MainProgenitor"][later]] + 1]
    assert np.any((trees["SubhaloLen"][gaps] < 20) & (trees["SnapNum"][gaps] > snaps[0]))
    assert np.all(trees["SubhaloLen"][rows[trees["SnapNum"][rows] != nearest]] >= 20)


def test_a_dry_run_bounds_the_files(gpusim, box):
    stated = gpusim.run(BOX, "--dry-run").stdout
    for name, table in (("trees", "TreeHalos/SnapNum"), ("lightcone", "Halo/RA")):
        rows = int(re.search(rf"{name}.hdf5: up to about (\d+) rows", stated)[1])
        with h5py.File(box.out / f"{name}.hdf5") as file:
            assert rows / 8 < len(file[table]) < rows


def test_trees_change_no_bit_of_the_run(gpusim, box):
    plain = {key: value for key, value in BOX.items() if not key.startswith("lightcone")}
    assert gpusim.run(plain).state_hash == box.state_hash


def test_layout_order_and_resumes_change_no_bit_of_the_trees(gpusim, device):
    config = BOX | {"pipeline.device": device, "time.steps": 6}
    other = config | {"pipeline.layout": "aos", "pipeline.order": "random", "output.dir": "other"}
    for _ in range(4):
        gpusim.run(other, "--resume", *ONE_STEP, status=75)
    refused = gpusim.run(other | {"output.min_members": 30}, "--resume", status=2)
    assert "output.min_members" in refused.error
    assert products(gpusim.run(other, "--resume")) == products(gpusim.run(config))


def assert_same_links(one, other):
    for name in (*LINKS, "SnapNum", "SubhaloLen"):
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def test_a_continuation_gives_the_same_trees(gpusim):
    config = BOX | {"time.start": 0.2, "time.steps": 8, "output.dir": "continued"}
    config |= {"lightcone.redshift": None, "lightcone.halos": None, "output.merger_trees": True}
    gpusim.run(config | {"time.end": 0.6, "time.steps": 4})
    continued = gpusim.run(config | {"time.end": 1}, "--resume")
    assert "resuming from" in continued.stderr
    whole = gpusim.run(config | {"output.dir": "whole"})
    assert_same_links(read_trees(continued.out), read_trees(whole.out))


def test_several_ranks_give_the_same_trees(gpusim, spread):
    config = BOX | {"pipeline.device": spread[0], "time.steps": 6}
    one, several = (gpusim.run(config, ranks=ranks).out for ranks in (None, spread[1]))

    def histories(out):
        """Groups of equal length may come in another order."""
        trees = read_trees(out)
        names = np.c_[trees["SnapNum"], trees["SubhaloIDMostbound"], trees["SubhaloLen"]]
        names = np.r_[names, [[-1] * 3]]
        links = (names[trees[link]] for link in ("Descendant", "MainProgenitor"))
        return sorted(map(tuple, np.hstack([names[:-1], *links])))

    assert histories(one) == histories(several)


def test_a_run_without_halos_has_empty_trees(gpusim):
    run = gpusim.run(BOX | {"generate.per_side": 6, "box.size": 6000, "gravity.mesh": 12})
    assert read_trees(run.out)["SubhaloPos"].shape == (0, 3)
    with h5py.File(run.out / "lightcone.hdf5") as file:
        assert file["Halo/Coordinates"].shape == (0, 3)


@pytest.mark.parametrize(
    "keys",
    [
        {"generate.kind": "uniform", "box.size": 1, "time.end": -1},
        {"generate.kind": "plummer", "time.end": 1},
    ],
)
def test_a_backward_or_isolated_run_is_refused_by_the_trees_key(gpusim, keys):
    config = {"generate.count": 64, "output.merger_trees": True} | keys
    assert "output.merger_trees" in gpusim.run(config, status=2).error
