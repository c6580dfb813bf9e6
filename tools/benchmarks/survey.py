"""Halo masses, subhalos, the lightcone's maps and neutrinos."""

import h5py
import numpy as np

from benchmarks.runner import Runner, table

BOX = """
generate.per_side = 512
box.size = 512
cosmology = {omega_m = 0.31, t_cmb = 2.7255}
gravity.method = "pm"
time.steps = 20
output.snapshots = false
"""
ONE_HALO = """
input.file = "halo.hdf5"
box.size = 100
cosmology.omega_m = 0.3
gravity = {method = "treepm", softening = 0.002, mesh = 64}
time = {start = 1, steps = 0}
output.snapshots = false
"""
HALO_GM = 0.3 * 3 / (8 * np.pi) * 100**2 * 100**3  # It has all the mass of the box.


def halo_times(runner: Runner, config: str, *settings: str) -> list[int]:
    """The stage `halos`, with its file: for the groups alone, and with each further part."""
    file = runner.write_config(config)
    parts = ("output.halos=true", "output.halo_masses=true", "output.subhalos=true")
    return [round(runner.once(file, *settings, part).total_ms("halos")) for part in parts]


def survey(runner: Runner) -> None:
    """What maps and neutrinos add to a mesh run of 512^3 particles, and its halos at z = 0."""
    config = runner.write_config(BOX)
    maps = ("lightcone.nside=512", "lightcone.source_redshifts=[0.15]")
    cases = {
        "nothing": (),
        "neutrinos": ("cosmology.m_nu=[0.1]",),
    } | {f"maps to z = {z}": (*maps, f"lightcone.redshift={z}") for z in (0.15, 0.25, 0.5)}
    runs = {name: runner.median(config, *keys) for name, keys in cases.items()}
    plain = runs["nothing"].timings["loop_ms"]
    table(
        "With | Loop, ms | Added | Of that, the cone, ms | Its files, ms | Run, s",
        (
            [name, round(loop), f"{loop / plain - 1:.1%}"]
            + [run.total_ms("lightcone"), run.total_ms("write_lightcone"), run.timings["wall_s"]]
            for name, run in runs.items()
            for loop in [run.timings["loop_ms"]]
        ),
    )


def halo_structure(runner: Runner) -> None:
    """The halos of 512^3 particles at z = 0, and single Plummer spheres of growing size."""
    rows = [["512^3, mesh 1024", *halo_times(runner, BOX, "gravity.mesh=1024")]]
    random = np.random.default_rng(1)
    for count in (10**5, 10**6, 10**7):
        radii = 0.1 / np.sqrt(random.uniform(0, 0.98, count) ** (-2 / 3) - 1)
        heading, motion = random.normal(size=(2, 3, count))
        positions = 50 + heading * radii / np.linalg.norm(heading, axis=0)
        velocities = motion * np.sqrt(HALO_GM / (6 * np.hypot(radii, 0.1)))
        with h5py.File(runner.scratch / "halo.hdf5", "w") as file:
            for axis, name in enumerate("xyz"):
                file[name], file[f"v{name}"] = positions[axis], velocities[axis]
        rows.append([f"One of {count:,}", *halo_times(runner, ONE_HALO)])
    table("Halos | Groups, ms | With masses | With subhalos", rows)
    cluster_spheres(runner)


def cluster_spheres(runner: Runner) -> None:
    """Spherical masses of 2,000 pairs in a Hernquist cluster, whose spheres are all of its size."""
    random = np.random.default_rng(1)
    config = runner.write_config(ONE_HALO.replace('"treepm", softening = 0.002', '"pm"'))
    pairs = "output.min_members=2", "output.linking_length=0.001"
    rows = []
    for count in (10**5, 10**6, 10**7):
        radii = 2 / (random.uniform(0, 0.9, count) ** -0.5 - 1)
        heading = random.normal(size=(3, count))
        positions = 50 + heading * radii / np.linalg.norm(heading, axis=0)
        with h5py.File(runner.scratch / "halo.hdf5", "w") as file:
            for x, name in zip(positions, "xyz", strict=True):
                file[name] = np.r_[x, x[:2000] + 1e-5]
        parts = "output.halos=true", "output.halo_masses=true"
        rows.append([count, *(runner.once(config, *pairs, p).total_ms("halos") for p in parts)])
    table("Particles | Groups, ms | With masses", rows)
