"""[zoom], against a box that is fine throughout."""

import shutil

import h5py
import numpy as np
import pytest

from particles import read_snapshot, relative_error, separation
from reference_mesh import wave_numbers
from runner import Gpusim

BOX, SIDE = 24.0, 12
FIELD = {"generate.per_side": SIDE, "generate.seed": 5, "box.size": BOX, "cosmology.omega_m": 0.3}
# A mesh is enough to show where a halo comes from.
PARENT = FIELD | {"gravity.method": "pm", "gravity.mesh": 24, "time.steps": 6, "output.halos": True}
PARENT |= {"output.min_members": 8}
START = {"time.start": 0.2}  # Late, so that the second order shows.


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return Gpusim(tmp_path_factory.mktemp("parent")).run(PARENT).out


def cells(snapshot, side):
    """The lowest corner and the width of each particle's cell, in those of the finest lattice."""
    widths = np.rint(side * np.cbrt(snapshot.masses / snapshot.masses.sum())).astype(int)
    return np.array(np.unravel_index(snapshot.ids.astype(int) - 1, [side] * 3)).T, widths


def motion(snapshot, side):
    """Displacements beside velocities."""
    corners, widths = cells(snapshot, side)
    centres = (corners + widths[:, None] / 2) * snapshot.box / side
    return np.hstack([separation(snapshot.positions, centres, snapshot.box), snapshot.velocities])


def assert_means_of_box(zoom, box, side):
    corners, widths = cells(zoom, side)
    fine, found = motion(box, side).reshape(side, side, side, 6), motion(zoom, side)
    covered = np.zeros([side] * 3, int)
    for width in np.unique(widths):
        at = tuple((corners[widths == width] // width).T)
        blocks = [side // width, width] * 3
        expected = fine.reshape(*blocks, 6).mean(axis=(1, 3, 5))[at]
        for part in (slice(3), slice(3, 6)):
            assert relative_error(found[widths == width, part], expected[:, part]) < 1e-5
        covered.reshape(blocks)[at[0], :, at[1], :, at[2], :] += 1
    assert (covered == 1).all()
    assert zoom.masses.sum() == pytest.approx(box.masses.sum(), rel=1e-6)


def test_particles_are_the_means_of_a_fine_boxs(gpusim, parent, device):
    on_device = START | {"pipeline.device": device}
    zoom = {"zoom.parent": parent, "zoom.halo": 3, "zoom.refine": 4, "zoom.padding": 2}
    zoom = read_snapshot(gpusim.generate(zoom | on_device))
    box = read_snapshot(gpusim.generate(FIELD | on_device | {"generate.per_side": 4 * SIDE}))
    assert_means_of_box(zoom, box, 4 * SIDE)
    corners, widths = cells(zoom, 4 * SIDE)
    assert set(widths) == {1, 2, 4}

    with h5py.File(parent / "halos_000.hdf5") as file:
        centre, mass = file["Group/GroupPos"][3], file["Group/GroupMass"][3]
    ended = read_snapshot(parent / "snapshot_000.hdf5")
    radius = np.cbrt(mass / (4 * np.pi / 3 * 200 * 27.75))
    near = np.linalg.norm(separation(ended.positions, centre, BOX), axis=1) < 1.99 * radius
    refined = np.ravel_multi_index((corners[widths == 1] // 4).T, [SIDE] * 3) + 1
    assert near.any()
    assert set(ended.ids[near]) <= set(refined)


def test_a_zoom_keeps_its_parents_noise_f_nl_neutrinos_and_units(gpusim):
    np.save(gpusim.folder / "noise.npy", np.random.default_rng(1).normal(size=(5, 5, 5)))
    field = FIELD | {"generate.noise": "noise.npy", "generate.f_nl": 1000, "cosmology.m_nu": 0.2}
    field |= {"generate.per_side": 11, "units.length": "kpc", "box.size": 1000 * BOX}
    parent = gpusim.run(PARENT | field | {"gravity.mesh": 22, "output.format": "swift"}).out
    config = {"zoom.parent": parent, "zoom.refine": 2, "zoom.halo": 1} | START
    zoom = read_snapshot(gpusim.generate(config | {"particles.precision": "extended"}))
    box = read_snapshot(gpusim.generate(field | START | {"generate.per_side": 22}))
    assert_means_of_box(zoom, box, 22)

    np.save(gpusim.folder / "noise.npy", np.random.default_rng(2).normal(size=(5, 5, 5)))
    assert "has changed" in gpusim.run(config, "--dry-run", status=2).error
    (gpusim.folder / "noise.npy").unlink()
    assert "correct its path" in gpusim.run(config, "--dry-run", status=2).error


def test_deep_levels_are_a_box_with_other_short_waves(gpusim, parent, device):
    """With all of the box refined, the zoom's noise can be read off, and run as a box."""
    side, base = 4 * SIDE, 2 * SIDE
    numbers = wave_numbers(side)
    reach = np.abs(numbers).max(axis=0)

    def zoom_of(parent):
        config = {"zoom.parent": parent, "zoom.padding": 1000, "zoom.exact_side": base}
        zoom = read_snapshot(gpusim.generate(config | START | {"pipeline.device": device}))
        return motion(zoom, side)[np.argsort(zoom.ids)]

    def box_of(changes):
        config = FIELD | START | {"generate.per_side": side} | changes
        return motion(read_snapshot(gpusim.generate(config)), side)

    def modes(moved):
        each = np.fft.fftn(moved[:, :3].T.reshape(3, side, side, side), axes=(1, 2, 3))
        return np.sum(numbers * each, axis=0)

    first = {"generate.order": 1}
    noise = np.random.default_rng(1).normal(size=[side] * 3)
    np.save(gpusim.folder / "noise.npy", noise)
    given = {"generate.noise": "noise.npy"}
    held = (reach > 0) & (reach < side / 2)
    colour = np.where(held, modes(box_of(first | given)) / np.fft.fftn(noise), np.inf)
    own = modes(zoom_of(gpusim.run(PARENT | first).out)) / colour
    long_waves = held & (reach < 0.45 * base)
    assert relative_error(own[long_waves], (modes(box_of(first)) / colour)[long_waves]) < 1e-4
    assert np.mean(np.abs(own[held & (reach >= base / 2)]) ** 2) == pytest.approx(side**3, rel=0.02)

    # The patch has the terms of second order that hold a short wave. The others are the box's.
    np.save(gpusim.folder / "noise.npy", np.fft.ifftn(own).real)
    np.save(gpusim.folder / "long.npy", np.fft.ifftn(own * (reach < base / 2)).real)
    linear, is_short = box_of(first | given), reach > 0.6 * base
    skewed = first | {"generate.f_nl": 3000}
    for changes, folder in (({}, parent), (skewed, gpusim.run(PARENT | skewed).out)):
        of_long = box_of(changes | {"generate.noise": "long.npy", "generate.check_noise": False})
        found, expected = zoom_of(folder) - linear, box_of(changes | given) - of_long - linear
        assert relative_error(modes(found)[is_short], modes(expected)[is_short]) < 3e-3


def test_a_patch_that_wraps_has_the_boxs_long_waves(gpusim, device):
    """A smooth field has no waves for the patch, so that deep levels are exact."""
    k = np.geomspace(0.01, 30, 400)
    np.savetxt(gpusim.folder / "pk.txt", np.c_[k, 300 * np.exp(-((k / 0.8) ** 8)) * (k < 1.3)])
    smooth = {"generate.spectrum": "pk.txt", "generate.check_spectrum": False}
    smooth |= {"generate.per_side": 24, "generate.order": 1}
    parent = gpusim.run(PARENT | smooth).out
    with h5py.File(parent / "halos_000.hdf5", "r+") as file:  # Only the particles there matter.
        ended = read_snapshot(parent / "snapshot_000.hdf5")
        file["Group/GroupPos"][0], file["Group/GroupMass"][0] = ended.positions[0], 1e-6
    config = {"zoom.parent": parent, "zoom.refine": 2, "zoom.exact_side": 24} | START
    zoom = read_snapshot(gpusim.generate(config | {"pipeline.device": device}))
    box = read_snapshot(gpusim.generate(FIELD | smooth | START | {"generate.per_side": 48}))
    corners, widths = cells(zoom, 48)
    assert {0, 47} <= set(corners[widths == 1, 0])
    expected = motion(box, 48)[zoom.ids[widths == 1] - 1]
    assert relative_error(motion(zoom, 48)[widths == 1, :3], expected[:, :3]) < 1e-4


def test_ranks_make_the_same_particles(gpusim, parent, spread):
    device, ranks = spread
    config = {"zoom.parent": parent, "zoom.halo": 2, "zoom.refine": 2, "zoom.padding": 1}
    config |= {"time.steps": 0, "pipeline.device": device}
    assert gpusim.run(config, ranks=ranks).state_hash == gpusim.run(config).state_hash


def test_a_run_reports_its_halo_and_repeats_after_its_parent_is_continued(gpusim, parent):
    copy = shutil.copytree(parent, gpusim.folder / "copy")
    config = {"zoom.parent": copy, "zoom.refine": 2, "zoom.halo": 1, "zoom.padding": 1}
    config |= {"gravity.method": "pm", "gravity.mesh": 24, "time.steps": 6, "output.dir": "out"}
    config |= {"output.times": 0.5}
    run = gpusim.run(config)
    row = int(run.stderr.split("the halo is row ")[1].split()[0])
    with h5py.File(run.out / "halos_001.hdf5") as ours, h5py.File(parent / "halos_000.hdf5") as its:
        offset = separation(ours["Group/GroupPos"][row], its["Group/GroupPos"][1], BOX)
    assert np.linalg.norm(offset) < 1
    assert "Contamination" in (run.out / "report.html").read_text()

    state_hash = run.state_hash
    gpusim.run(PARENT | {"output.dir": copy, "time.end": 2, "time.steps": 12}, "--resume")
    assert "done already" in gpusim.run(config, "--resume").stderr
    gpusim.command("--config", run.out / "config.toml", "--overwrite")
    assert run.state_hash == state_hash


def test_a_late_start_and_a_lost_halo_are_told(gpusim, parent):
    config = {"zoom.parent": parent, "zoom.refine": 1, "gravity.method": "pm", "time.steps": 1}
    run = gpusim.run(config | {"time.start": 0.9, "output.min_members": 10**6})
    warnings = " ".join(run.timings["warnings"])
    assert "time.start = 0.9 is too late" in warnings
    assert "no halo of the last catalogue" in warnings


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"zoom.halo": 5000}, "zoom.halo: 5000 is not in the catalogue"),
        ({"zoom.time": 0.5}, "zoom.time: the parent has no output at 0.5, but at 1"),
        ({"zoom.refine": 3}, "zoom.refine: expected a power of two"),
        ({"zoom.refine": 512}, "the limit is 4096"),
        ({"zoom.parent": "nowhere"}, "has no config.toml"),
        ({"generate.seed": 1}, "generate: a zoom has its particles from zoom.parent"),
        ({"cosmology.omega_m": 0.31}, "cosmology.omega_m: a zoom has its parent's, which is 0.3"),
    ],
)
def test_what_cannot_be_zoomed_is_refused(gpusim, parent, changes, words):
    assert words in gpusim.run({"zoom.parent": parent} | changes, "--dry-run", status=2).error


@pytest.mark.parametrize("name", ["timings.json", "halos_000.hdf5", "snapshot_000.hdf5"])
def test_a_parent_must_be_whole(gpusim, parent, name):
    shutil.copytree(parent, gpusim.folder / "copy", ignore=shutil.ignore_patterns(name))
    assert "zoom.parent" in gpusim.run({"zoom.parent": "copy"}, status=2).error


def test_a_parent_must_be_generated_and_is_never_replaced(gpusim, parent):
    of_file = gpusim.run({"input.file": parent / "snapshot_000.hdf5", "time.steps": 0}).out
    assert "generated" in gpusim.run({"zoom.parent": of_file}, status=2).error
    in_place = {"zoom.parent": parent, "output.dir": parent}
    assert "its own input" in gpusim.run(in_place, "--overwrite", status=2).error
    words = ("--config", gpusim.write_config(in_place | {"zoom.refine": 1}), "--overwrite")
    over_snapshot = gpusim.command(
        "generate", *words, "--out", parent / "snapshot_000.hdf5", status=2
    )
    assert "the config reads it" in over_snapshot.error
