"""Generated disc galaxies, held to their formulae, to Jeans's equations and to their own orbits."""

import json
import re

import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.special import j1

from particles import read_snapshot

UNITS = {"units.length": "kpc", "units.mass": "1e10 Msun", "units.velocity": "km/s"}
GRAVITY = 43009.2
HALO = {"mass": 110, "radius": 26, "count": 6000}
DISC = {"mass": 3.1, "radius": 3.3, "height": 0.6, "toomre_q": 2, "count": 20000}
BULGE = {"mass": 1, "radius": 0.7, "count": 4001}
MILKY_WAY = {"external.host.kind": "milky_way"}


def galaxy(**keys):
    config = {"generate.kind": "galaxy"} | UNITS
    for name, value in keys.items():
        if isinstance(value, dict):
            config |= {f"generate.{name}.{key}": each for key, each in value.items()}
        else:
            config[f"generate.{name}"] = value
    return config


def cylindrical(x, v):
    """R, v_R and v_phi."""
    radius = np.hypot(x[:, 0], x[:, 1])
    return radius, (x * v)[:, :2].sum(axis=1) / radius, np.cross(x, v)[:, 2] / radius


def midplane_speed2(radius):
    """Of the whole galaxy under Newton's forces; the disc's by a Hankel transform."""
    k = np.linspace(0, 30, 3001)[:, None]
    z = np.linspace(0, 8, 401)
    thickness = simpson(np.exp(-k * z * DISC["height"]) / np.cosh(z) ** 2, x=z)[:, None]
    transform = thickness / (1 + (k * DISC["radius"]) ** 2) ** 1.5
    disc = DISC["mass"] * radius * simpson(k * j1(k * radius) * transform, x=k[:, 0], axis=0)
    spheres = sum(part["mass"] * radius / (radius + part["radius"]) ** 2 for part in (HALO, BULGE))
    return GRAVITY * (disc + spheres)


def test_the_parts_have_their_profiles_and_the_disc_its_q(gpusim):
    drawn = read_snapshot(gpusim.generate(galaxy(halo=HALO, disc=DISC, bulge=BULGE)))
    counts = [part["count"] for part in (HALO, DISC, BULGE)]
    halo, disc, bulge = np.split(np.arange(sum(counts)), np.cumsum(counts)[:2])
    shares = np.array([0.1, 0.5, 0.9])
    for part, rows in ((HALO, halo), (DISC, disc), (BULGE, bulge)):
        assert drawn.masses[rows] == pytest.approx(part["mass"] / part["count"])
        assert drawn.positions[rows].mean(axis=0) == pytest.approx(0, abs=1e-3)
        assert drawn.velocities[rows].mean(axis=0) == pytest.approx(0, abs=1e-3)
        if part is not DISC:
            r = np.quantile(np.linalg.norm(drawn.positions[rows], axis=1), shares) / part["radius"]
            assert (r / (1 + r)) ** 2 == pytest.approx(shares, abs=0.003)

    x, v = drawn.positions[disc], drawn.velocities[disc]
    radius, outward, _ = cylindrical(x, v)
    r = np.quantile(radius, shares) / DISC["radius"]
    assert 1 - (1 + r) * np.exp(-r) == pytest.approx(shares, abs=0.001)
    assert np.tanh(np.quantile(abs(x[:, 2]), shares) / 0.6) == pytest.approx(shares, abs=0.015)

    nodes = np.geomspace(0.5, 30, 60)
    kappa = np.sqrt(np.gradient(nodes**2 * midplane_speed2(nodes), np.log(nodes)) / nodes**4)
    surface = DISC["mass"] / (2 * np.pi * DISC["radius"] ** 2) * np.exp(-radius / DISC["radius"])
    scaled = outward * np.interp(radius, nodes, kappa) / (3.36 * GRAVITY * surface)
    for inner, outer in ((3, 5), (5, 7), (7, 11), (11, 20)):
        assert scaled[(radius > inner) & (radius < outer)].std() == pytest.approx(2, rel=0.04)


@pytest.mark.parametrize(
    "more",
    [
        {"gravity.softening": [0, 2.0, 0.3, 0.05]},
        {"gravity.softening": 0.4, "gravity.kernel": "plummer", "generate.halo.kind": "nfw"}
        | {"generate.bulge.kind": "plummer", "generate.bulge.truncation": 20}
        | MILKY_WAY,
    ],
    ids=["by_type", "in_a_host"],
)
def test_each_part_balances_the_forces_of_its_run(gpusim, more):
    """By the virial theorem: in the plane and across it for the disc."""
    config = galaxy(halo=HALO, disc=DISC, bulge=BULGE) | more
    run = gpusim.run(config | {"time.steps": 0, "output.fields": ["acceleration"]})
    start = read_snapshot(run.snapshots[0])
    ends = np.cumsum([HALO["count"], DISC["count"]])
    kinetic = [part.sum(axis=0) for part in np.split(start.velocities**2, ends)]
    virial = [-part.sum(axis=0) for part in np.split(start.positions * start.accelerations, ends)]
    for part in (0, 2):
        assert kinetic[part].sum() == pytest.approx(virial[part].sum(), rel=0.04)
    assert kinetic[1][:2].sum() == pytest.approx(virial[1][:2].sum(), rel=0.015)
    assert kinetic[1][2] == pytest.approx(virial[1][2], rel=0.06)


def test_a_warm_disc_of_tracers_keeps_its_shape_in_its_host(gpusim):
    config = galaxy(disc=DISC | {"mass": 5}) | MILKY_WAY | {"gravity.method": "none"}
    run = gpusim.run(
        config | {"time.end": 0.2, "time.steps": 400, "output.times": [0, 0.01, 0.02, 0.05]}
    )
    assert "includes external.host" in run.stderr

    def shape(file):
        state = read_snapshot(file)
        radius, outward, around = cylindrical(state.positions, state.velocities)
        values = state.positions[:, 2], outward, around, state.velocities[:, 2]
        return np.quantile(radius, [0.1, 0.3, 0.5, 0.7, 0.9]), [each.std() for each in values]

    radii, spreads = shape(run.snapshots[0])
    for later in map(shape, run.snapshots[1:]):
        assert later[0] == pytest.approx(radii, rel=0.03)
        assert later[1] == pytest.approx(spreads, rel=0.05)


def test_a_host_that_changes_counts_as_it_is_at_the_start(gpusim):
    (gpusim.folder / "path.txt").write_text("0 0 0 0\n2 200 0 0\n")
    (gpusim.folder / "growth.txt").write_text("0 0\n2 1\n")
    config = galaxy(disc=DISC | {"count": 500}, position=[100, 0, 0]) | {"time.start": 1}
    config |= {"external.host.kind": "hernquist", "external.host.radius": 20}
    fixed = {"external.host.mass": 50, "external.host.centre": [100, 0, 0]}
    changing = {"external.host.mass": 100, "external.host.trajectory": "path.txt"}
    changing |= {"external.host.scale": "growth.txt", "generate.velocity": [100, 0, 0]}
    one, other = (read_snapshot(gpusim.generate(config | host)) for host in (fixed, changing))
    assert np.median(abs(one.velocities + np.array([100, 0, 0]) - other.velocities)) < 1e-3


def test_two_galaxies_have_their_orbit_and_their_spins(gpusim):
    pair = {"separation": 100, "pericentre": 10, "mass_ratio": 0.5, "position": [5, 6, 7]}
    pair |= {"inclination": [30, 120], "node_angle": [0, 90]}
    parts = {"halo": HALO | {"count": 200}, "disc": DISC | {"count": 2000}}
    drawn = read_snapshot(gpusim.generate(galaxy(**parts, **pair)))
    assert drawn.masses.sum() == pytest.approx(1.5 * 113.1)
    assert np.average(drawn.positions, 0, drawn.masses) == pytest.approx([5, 6, 7], abs=1e-3)
    x, v = (np.split(values[300:], [2000]) for values in (drawn.positions, drawn.velocities))
    apart, speed = x[1].mean(0) - x[0].mean(0), v[1].mean(0) - v[0].mean(0)
    assert apart == pytest.approx([100, 0, 0], abs=1e-3)
    gravity = GRAVITY * drawn.masses.sum()
    assert speed @ speed == pytest.approx(2 * gravity / 100, rel=1e-3)
    assert np.cross(apart, speed)[2] ** 2 == pytest.approx(2 * gravity * 10, rel=1e-3)
    for i, axis in enumerate([[0, -0.5, 0.75**0.5], [0.75**0.5, 0, -0.5]]):
        own = x[i] - x[i].mean(0)
        spin = np.cross(own, v[i]).sum(axis=0)
        assert spin / np.linalg.norm(spin) == pytest.approx(axis, abs=0.02)
        assert np.median(np.linalg.norm(own, axis=1)) == pytest.approx(
            5.57 / 2 ** (i / 3), rel=0.02
        )


SMALL = galaxy(disc=DISC | {"count": 100}) | {"time.end": 0.001}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"generate.disc.toomre_q": 10}, "generate.disc.toomre_q"),
        ({"generate.disc.height": 3}, "generate.disc.height"),
        (MILKY_WAY | {"generate.inclination": 40}, "generate.inclination"),
        (MILKY_WAY | {"generate.position": [2, 0, 0]}, "external.host is not centred"),
        (MILKY_WAY | {"generate.velocity": [100, 0, 0]}, "generate.velocity"),
        ({"generate.separation": 5, "generate.disc.toomre_q": 1}, "generate.separation"),
        ({"gravity.softening": 30}, "gravity.softening"),
        ({"gravity.method": "none"}, "gravity.method"),
    ],
)
def test_a_model_without_an_equilibrium_is_refused(gpusim, keys, named):
    refused = gpusim.run(SMALL | keys, "--dry-run", status=2)
    assert named in refused.error
    meant = gpusim.run(SMALL | keys | {"generate.check_equilibrium": False})
    assert named in " ".join(meant.timings["warnings"])


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"generate.disc.height": None}, "generate.disc.height: missing"),
        ({"generate.disk.mass": 1}, "did you mean generate.disc.mass"),
        ({"generate.count": 10}, "generate.count"),
        ({"generate.separation": 50, "generate.inclination": 10}, "for each galaxy"),
        ({"generate.separation": 50, "generate.mass_ratio": 1e-3}, "generate.disc.count"),
        ({"generate.kind": "plummer", "generate.count": 10}, 'only for generate.kind = "galaxy"'),
    ],
)
def test_keys_that_give_no_galaxy_are_refused(gpusim, keys, named):
    assert named in gpusim.run(SMALL | keys, status=2).error


def test_a_coarse_halo_is_said_to_heat_the_disc(gpusim):
    config = galaxy(halo=HALO, disc=DISC | {"count": 300}) | {"time.end": 1}
    assert "warning: generate.halo.count" in gpusim.run(config, "--dry-run").stderr
    assert "warning" not in gpusim.run(config | {"time.end": 0.001}, "--dry-run").stderr


def test_the_bulge_has_the_softening_of_the_disc_up_to_a_tenth_of_its_radius(gpusim):
    config = galaxy(disc=DISC, bulge=BULGE) | {"time.end": 1, "output.profiles": True}
    for radius in (0.7, 1.2):
        plan = gpusim.run(config | {"generate.bulge.radius": radius}, "--dry-run")
        *_, disc, bulge = json.loads(re.search(r"softening = (\[.*?\])", plan.stderr)[1])
        assert bulge == pytest.approx(min(disc, radius / 10))
    assert "analysis: profiles" in plan.stdout


def test_a_file_for_another_run_is_said_to_be_unsoftened(gpusim):
    config = gpusim.write_config(galaxy(bulge=BULGE | {"count": 300}))
    assert "Newton's" in gpusim.command("generate", "--config", config, "--out", "ics.hdf5").stderr


def test_a_part_may_be_set_whole_and_the_written_config_repeats_the_run(gpusim):
    run = gpusim.run(SMALL, "--set", "generate.halo={mass=50, radius=20, count=100}")
    assert run.timings["particles"] == 200
    state_hash = run.state_hash
    gpusim.command("--config", run.out / "config.toml", "--overwrite", env={"OMP_NUM_THREADS": "3"})
    assert run.state_hash == state_hash
