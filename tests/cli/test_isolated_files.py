"""Isolated systems as inputs and as snapshots."""

import h5py
import numpy as np
import pytest

from particles import read_snapshot, write_arrays
from systems import cusp

ISOLATED = {"gravity.method": "pm", "box.boundary": "isolated", "gravity.mesh": 16, "time.steps": 0}


@pytest.mark.parametrize("form", ["gadget", "arrays"])
def test_a_far_cluster_keeps_its_detail_and_stays_isolated(gpusim, form):
    cluster = cusp(1000).astype(float)
    positions = cluster + [1e9, -3e8, 0]
    source = write_arrays(gpusim.folder / "input.h5", positions)
    first = gpusim.run(ISOLATED | {"input.file": source, "output.format": form})
    again = gpusim.run({"input.file": first.snapshots[0], "time.steps": 0})
    assert "box: isolated" in again.stderr
    for run in (first, again):
        offsets = read_snapshot(run.snapshots[0]).positions - [1e9, -3e8, 0]
        np.testing.assert_allclose(offsets, cluster, rtol=2e-7, atol=3e-7)


@pytest.mark.parametrize(("value", "words"), [(1e14, "too far"), (np.nan, "not finite")])
def test_a_stray_position_is_refused(gpusim, value, words):
    positions = cusp(100)
    positions[17, 1] = value
    source = write_arrays(gpusim.folder / "input.h5", positions)
    run = gpusim.run(ISOLATED | {"input.file": source}, status=2)
    assert all(part in run.error for part in ("input.h5", "/y", "row 17", words))
    assert not run.out.exists()


def test_the_default_mesh_holds_nearly_all_particles(gpusim):
    positions = cusp(4000) + np.float32([30, 0, -10])
    run = gpusim.run(ISOLATED | {"input.file": write_arrays(gpusim.folder / "in.h5", positions)})
    with h5py.File(run.snapshots[0]) as file:
        size, centre = (file["gpusim"].attrs[name] for name in ("MeshSize", "MeshCentre"))
    assert centre == pytest.approx([30, 0, -10], abs=0.2)
    assert np.mean(np.abs(positions - centre).max(axis=1) < size * 3 / 8) == pytest.approx(0.995)
    assert f"size = {size}" in (run.out / "config.toml").read_text()


def test_gadget2s_galaxies_load(gpusim, shared):
    source = shared / "reference" / "galaxies" / "galaxy_littleendian.dat"
    run = gpusim.run(ISOLATED | {"input.file": source, "units.G": 43007.1})
    assert "40000 of type 1" in run.stderr
    assert "warning" not in run.stderr
    expected = np.fromfile(source, "<f4", 3 * 60_000, offset=268).reshape(-1, 3)
    np.testing.assert_allclose(read_snapshot(run.snapshots[0]).positions, expected, atol=3e-5)


@pytest.fixture
def merger(gpusim):
    """A snapshot in kpc, with particles on all sides of zero."""
    keys = {"generate.kind": "plummer", "generate.count": 500, "generate.separation": 20}
    units = {"units.length": "kpc", "units.mass": "1e10 Msun", "units.velocity": "km/s"}
    return gpusim.generate(keys | units)


def test_yt_finds_every_particle(merger):
    data = pytest.importorskip("yt").load(merger).all_data()
    order = np.argsort(data["all", "particle_index"])
    found = data["all", "particle_position"].to_value("kpc")[order]
    np.testing.assert_allclose(found, read_snapshot(merger).positions, rtol=1e-5)


def test_pynbody_finds_every_particle(merger):
    data = pytest.importorskip("pynbody").load(str(merger))
    found = np.asarray(data["pos"].in_units("kpc"))
    np.testing.assert_allclose(found, read_snapshot(merger).positions, rtol=1e-5)
