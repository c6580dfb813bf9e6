"""output.precision = "small": half the size, within the stated errors, and read by anyone."""

import h5py
import numpy as np
import pytest

from particles import read_snapshot

SMALL = {"output.precision": "small"}
BOX = {"generate.per_side": 42, "box.size": 70, "cosmology.omega_m": 0.3, "gravity.method": "pm"}
BOX |= {"time.start": 0.1, "time.steps": 0}
SPHERE = {"generate.kind": "hernquist", "generate.count": 20000, "gravity.method": "tree"}
SPHERE |= {"gravity.softening": 0.01, "time.steps": 0}


def datasets(path):
    """Each with its stated errors."""
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            errors = (item.attrs.get(key, 0) for key in ("MaxError", "MaxRelativeError"))
            found[name] = (item[()], *errors)

    with h5py.File(path) as file:
        file.visititems(keep)
    return found


def compare(gpusim, config):
    """Returns the small snapshot, and its datasets."""
    full, small = (gpusim.run(config | keys).snapshots[-1] for keys in ({}, SMALL))
    assert small.stat().st_size <= full.stat().st_size / 2
    exact, rounded = datasets(full), datasets(small)
    assert exact.keys() == rounded.keys()
    for name, (values, absolute, relative) in rounded.items():
        expected = exact[name][0]
        assert values.dtype == expected.dtype
        errors = np.abs(values.astype(float) - expected)
        assert np.all(errors <= absolute + relative * np.abs(expected)), name
    return small, rounded


@pytest.mark.parametrize("name", ["gadget", "swift", "arrays"])
def test_a_box_is_half_the_size_within_its_errors_and_a_valid_input(gpusim, device, name):
    fields = {"output.fields": ["acceleration", "potential", "density"], "gravity.mesh": 42}
    keys = {"output.format": name, "pipeline.device": device} | fields
    small, rounded = compare(gpusim, BOX | keys)
    positions, error, _ = rounded["x" if name == "arrays" else "PartType1/Coordinates"]
    assert 0 < error <= positions.max() / 42 / 500
    again = gpusim.run({"input.file": small, "time.steps": 0, "output.format": name}).snapshots[0]
    for key, (values, *_) in datasets(again).items():
        np.testing.assert_allclose(values, rounded[key][0], rtol=3e-7, err_msg=key)


@pytest.mark.parametrize("precision", ["single", "extended"])
def test_a_cusp_keeps_what_its_softening_resolves(gpusim, precision):
    _, rounded = compare(gpusim, SPHERE | {"particles.precision": precision})
    assert 0 < rounded["PartType1/Coordinates"][1] <= 0.01 / 16
    velocities, error, _ = rounded["PartType1/Velocities"]
    assert 0 < error < np.median(np.linalg.norm(velocities, axis=1)) / 900


def test_particles_in_no_order_stay_in_the_box(gpusim):
    random = np.random.default_rng(3)
    positions = random.uniform(0, 64, (40000, 3)).astype("f4")
    positions[:9] = np.nextafter(np.float32(64), 0)
    with h5py.File(gpusim.folder / "in.h5", "w") as file:
        for axis, name in enumerate("xyz"):
            file[name] = positions[:, axis]
            file[f"v{name}"] = random.normal(size=40000).astype("f4")
        file["mass"] = np.ones(40000, "f4")
        file["id"] = random.permutation(40000)
    config = {"input.file": "in.h5", "box.size": 64, "time.steps": 0, "gravity.method": "pm"}
    small, _ = compare(gpusim, config)
    assert read_snapshot(small).positions.max() < 64


def test_yt_and_pynbody_need_no_plugin(gpusim):
    yt, pynbody = pytest.importorskip("yt"), pytest.importorskip("pynbody")
    small = gpusim.run(BOX | SMALL | {"generate.per_side": 33}).snapshots[0]
    expected = datasets(small)["PartType1/Coordinates"][0]
    np.testing.assert_array_equal(pynbody.load(str(small))["pos"], expected)
    found = yt.load(small).all_data()["PartType1", "Coordinates"].d
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0))
