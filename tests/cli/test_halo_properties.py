"""Spins, dispersions, shapes and concentrations: against GADGET-4's, NumPy's and sampled halos."""

import h5py
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from input_files import G_IN_MPC
from particles import read_snapshot, separation, write_arrays
from systems import directions
from test_halo_structure import ALL, GADGET4, OMEGA_M, analyse_gadget4, columns, planted, thresholds


@pytest.mark.parametrize("case", GADGET4)
def test_spins_and_dispersions_are_gadget4s(gpusim, device, shared, case):
    snapshot, ours, theirs = analyse_gadget4(gpusim, device, shared, case)
    theirs = {n: v[theirs["SubhaloLen"] >= 100] for n, v in theirs.items() if n.startswith("Sub")}
    _, match = KDTree(ours["SubhaloPos"], boxsize=snapshot.box).query(theirs["SubhaloPos"])
    dispersion = np.abs(ours["SubhaloVelDisp"][match] / theirs["SubhaloVelDisp"] - 1)
    spin = np.linalg.norm(ours["SubhaloSpin"][match] - theirs["SubhaloSpin"], axis=1)
    spin /= np.linalg.norm(theirs["SubhaloSpin"], axis=1)
    shifts = separation(ours["SubhaloCM"][match], theirs["SubhaloCM"], snapshot.box)
    print(f"{len(match)}: dispersion {np.median(dispersion):.4f}, spin {np.median(spin):.4f}")
    assert np.median(dispersion) < 0.01
    assert np.median(spin) < 0.1
    assert np.median(np.linalg.norm(shifts, axis=1) / theirs["SubhaloHalfmassRad"]) < 0.05


def test_the_sums_are_numpys_and_the_members_go_by_energy(gpusim, device):
    run = gpusim.run(planted(gpusim) | {"pipeline.device": device})
    snapshot, halos = read_snapshot(run.snapshots[0]), columns(run.out / "halos_000.hdf5")
    with h5py.File(run.out / "halos_000.hdf5") as file:
        listed = np.split(file["IDs/SubhaloID"][:], halos["SubhaloOffset"][1:])
    a = snapshot.time
    hubble = 100 * np.sqrt(OMEGA_M / a**3 + 1 - OMEGA_M)

    def about_mean(rows, centre):
        x = a * separation(snapshot.positions[rows], centre, snapshot.box)
        v = snapshot.velocities[rows] + hubble * x
        return x.mean(axis=0), x - x.mean(axis=0), v - v.mean(axis=0)

    for row, ids in enumerate(listed):
        assert len(set(ids)) == halos["SubhaloLen"][row]
        assert ids[0] == halos["SubhaloIDMostbound"][row]
        mean, x, v = about_mean(np.searchsorted(snapshot.ids, ids), halos["SubhaloPos"][row])
        centre = halos["SubhaloPos"][row] + mean / a
        assert np.abs(separation(halos["SubhaloCM"][row], centre, snapshot.box)).max() < 1e-5
        assert halos["SubhaloVelDisp"][row] == pytest.approx(np.sqrt(np.mean(v**2)), rel=1e-4)
        assert halos["SubhaloSpin"][row] == pytest.approx(np.cross(x, v).mean(axis=0), abs=2e-3)
        x, v = x[:: len(x) // 40], v[:: len(x) // 40]
        assert np.corrcoef(np.arange(len(x)), np.log(np.linalg.norm(x, axis=1)))[0, 1] > 0.7

    centre, radius = halos["GroupPosMinPot"][0], halos["Group_R_Crit200"][0]
    inside = np.linalg.norm(separation(snapshot.positions, centre, snapshot.box), axis=1) < radius
    mean, x, v = about_mean(inside, centre)
    speed = np.sqrt(G_IN_MPC * halos["Group_M_Crit200"][0] / (a * radius))
    spin = np.linalg.norm(np.cross(x, v).mean(axis=0)) / (np.sqrt(2) * speed * a * radius)
    assert halos["GroupSpin"][0] == pytest.approx(spin, rel=1e-3)
    assert halos["GroupOffsetRatio"][0] == pytest.approx(np.linalg.norm(mean) / a / radius, 1e-3)
    assert halos["GroupContamination"][0] == 0


def nfw(random, count, concentration):
    """With `count` particles within a radius of 1, and more out to 1.3."""
    x = np.linspace(0, 1.3, 2000)
    mass = np.log1p(concentration * x) - concentration * x / (1 + concentration * x)
    total = round(count * mass[-1] / np.interp(1, x, mass))
    return np.interp(random.uniform(0, mass[-1], total), mass, x)[:, None] * directions(
        random, total
    )


def analyse_sampled(gpusim, device, halos, **keys):
    """Each has the M200c of 3,000 particles. Particles of 8 times their mass fill the box."""
    box, mass = 40, 4 / 3 * np.pi * thresholds(1)["Crit200"] / 3000
    x = np.vstack([halo + [10 * i, 0, 20] for i, halo in enumerate(halos)])
    field = np.random.default_rng(1).uniform(0, box, (4000, 3))
    field[:30] = [0, 0, 20] + 0.5 * directions(np.random.default_rng(2), 30)
    file = write_arrays(
        gpusim.folder / "halos.h5",
        np.r_[x, field[0 if keys.pop("contaminated", False) else 30 :]][: len(x) + 3970] % box,
        np.zeros((len(x) + 3970, 3)),
        np.r_[np.full(len(x), mass), np.full(3970, 8 * mass)],
    )
    config = {"input.file": file, "box.size": box, "cosmology.omega_m": OMEGA_M, "time.start": 1}
    config |= {"time.steps": 0, "gravity.softening": 0.005, "input.check_mass": False}
    config |= {"input.check_values": False, "output.snapshots": False, "pipeline.device": device}
    return columns(gpusim.run(config | ALL | keys).out / "halos_000.hdf5")


def sampled_halos(gpusim, device, halos, **keys):
    """With the rows of their groups and subhalos."""
    found = analyse_sampled(gpusim, device, halos, **keys)
    groups = np.argsort(np.round(found["GroupPosMinPot"][: len(halos), 0] / 10) % 4)
    return found, groups, found["GroupFirstSub"][groups]


def test_sampled_nfw_halos_have_their_concentrations(gpusim, device):
    random, wanted = np.random.default_rng(4), [3, 5, 10, 20]
    found, groups, _ = sampled_halos(gpusim, device, [nfw(random, 3000, c) for c in wanted])
    # The sampling error is 5 % for each.
    errors = found["GroupConcentration"][groups] / wanted - 1
    assert np.abs(errors).max() < 0.15
    assert abs(errors.mean()) < 0.06


def test_sampled_triaxial_halos_have_their_axes(gpusim, device):
    random = np.random.default_rng(6)
    axes = np.array([[1, 0.8, 0.6], [1, 0.5, 0.5], [1, 0.7, 0.3]])
    turns = Rotation.random(3, random).as_matrix()
    halos = [nfw(random, 3000, 5) * each @ turn.T for each, turn in zip(axes, turns, strict=True)]
    found, _, subhalos = sampled_halos(gpusim, device, halos)
    # The sampling error is 2 % for each.
    np.testing.assert_allclose(found["SubhaloAxisRatios"][subhalos], axes[:, 1:], rtol=0.06)
    assert np.abs(np.sum(found["SubhaloMajorAxis"][subhalos] * turns[:, :, 0], axis=1)).min() > 0.99


def test_heavy_particles_count_as_contamination(gpusim, device):
    random = np.random.default_rng(7)
    halos = [nfw(random, 3000, 5) for _ in range(2)]
    found, groups, _ = sampled_halos(gpusim, device, halos, contaminated=True)
    heavy = 8 * 4 / 3 * np.pi * thresholds(1)["Crit200"] / 3000
    counts = (found["GroupContamination"] * found["Group_M_Crit200"])[groups] / heavy
    assert 29.9 < counts[0] < 32.1
    assert counts[1] < 2.1


def test_a_group_in_a_far_larger_halo_has_the_properties_of_its_sphere(gpusim, device):
    """Only a clump of 20 near the halo's centre links, so its sphere is sampled."""
    random = np.random.default_rng(8)
    halo = np.r_[nfw(random, 3000, 5), [0.02, 0, 0] + 1e-4 * random.normal(size=(20, 3))]
    keys = {"output.linking_length": 5e-4, "output.subhalos": False, "contaminated": True}
    found = analyse_sampled(gpusim, device, [halo], **keys)
    assert found["Group_M_Crit200"][0] > 150 * found["GroupMass"][0]
    radius = found["Group_R_Crit200"][0]
    inside = halo[np.linalg.norm(halo - [0.02, 0, 0], axis=1) < radius]
    assert found["GroupContamination"][0] == pytest.approx(240 / (240 + len(inside)), rel=0.08)
    assert found["GroupOffsetRatio"][0] < 0.06
    assert found["GroupConcentration"][0] == pytest.approx(5, rel=0.25)
    assert found["GroupSpin"][0] < 1e-6


def test_a_softened_core_does_not_lower_the_concentration(gpusim, device):
    """Quantiles of an NFW halo, whose radii have grown as circular orbits would."""
    random, c, softening = np.random.default_rng(9), 4.5, 0.055

    def mass(r):
        return np.log1p(c * r) - c * r / (1 + c * r)

    grid = np.linspace(0, 1.5, 2000)
    r = np.interp(np.arange(0.5 / 3000, 1.2, 1 / 3000) * mass(1), mass(grid), grid)
    # The spline's force is Newton's, averaged over its kernel.
    u, cosine = np.ogrid[0.05:1:0.1, -0.9:1:0.2]
    kernel = u**2 * np.where(u < 0.5, 1 - 6 * u**2 * (1 - u), 2 * (1 - u) ** 3)
    along = r[:, None, None] + 2.8 * softening * u * cosine
    apart = np.sqrt(along**2 + (2.8 * softening * u) ** 2 * (1 - cosine**2))
    force = np.sum(kernel * mass(apart) * along / apart**3, axis=1).mean(axis=1) / kernel.sum()
    # The innermost stay, to mark the centre.
    halo = np.where(r < softening, r, mass(r) / (r * force))[:, None] * directions(random, len(r))
    found = analyse_sampled(gpusim, device, [halo], **{"gravity.softening": softening})
    assert found["GroupConcentration"][0] == pytest.approx(c, rel=0.05)
