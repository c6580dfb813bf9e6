"""Seeded random mixes of keys, for small runs. To cover a new key, add a line to its table.

A line is (chance, key, values). With that chance, the key gets one of the values. Where keys only
go together, the key is None and each value is a dictionary. Later lines override earlier ones. A
mix need not be valid, but most should be.
"""

import random

import numpy as np

from particles import clustered, write_arrays

SOFTENED = [
    (0.2, "gravity.kernel", ["plummer"]),
    (0.4, None, [{"time.steps": None, "time.accuracy": 0.3, "time.stepping": stepping}
                 for stepping in ("shared", "individual")]),
    (0.15, None, [{"time.steps": 4, "time.accuracy": 0.3, "time.stepping": None}]),
]  # fmt: skip
MESH = [
    (1, "gravity.mesh", [18, 24]),
    (0.3, "gravity.assignment", ["cic", "tsc", "pcs"]),
]
PERIODIC = [
    (0.4, "output.power_spectrum", [True]),
    (0.5, "output.halos", [True]),
    (0.3, "output.halo_members", [True]),
    (0.2, "output.subhalos", [True]),
    (0.25, "output.merger_trees", [True]),
    (1, None, [{"output.min_members": 3, "output.linking_length": 0.6}]),
]
COMOVING = [
    (1, None, [{"box.size": 400, "cosmology.omega_m": 0.3, "time.end": 1}]),
    (1, "generate.per_side", [6, 8, 9]),
    (1, "generate.seed", range(100)),
    (1, "time.start", [0.1, 0.2]),
    (0.3, "generate.order", [1, 3]),
    (0.15, "generate.f_nl", [-200, 500]),
    (0.15, "generate.noise", ["noise.npy"]),
    (0.2, "cosmology.w0", [-0.8]),
    (0.2, "cosmology.m_nu", [[0.06], [0.1, 0.1, 0.1]]),
    (0.2, "output.multipoles", [True]),
    (0.3, "output.halo_masses", [True]),
    (0.6, None, [{"lightcone.redshift": 0.35} | more for more in (
        {}, {"lightcone.halos": True}, {"lightcone.nside": 4, "lightcone.shells": 3},
        {"lightcone.nside": 2, "lightcone.particles": True, "lightcone.source_redshifts": [0.3]})]),
]  # fmt: skip
# The test runs this into the folder "parent".
ZOOM_PARENT = {"generate.per_side": 6, "box.size": 18, "cosmology.omega_m": 0.3, "time.steps": 4}
ZOOM_PARENT |= {"gravity.method": "pm", "output.halos": True, "output.times": [0.8]}
ZOOM_PARENT |= {"output.min_members": 2, "output.linking_length": 0.5, "output.dir": "parent"}
ZOOM = [
    (1, None, [{"zoom.parent": "parent", "box.size": 18, "time.start": 0.05, "time.end": 1}]),
    (1, "zoom.refine", [2]),
    (1, "zoom.padding", [2]),
    (0.3, "zoom.time", [0.8]),
    (0.5, "zoom.halo", [1]),
    (0.5, "zoom.exact_side", [6]),
]
STATIC_BOX = [
    (1, None, [{"box.size": 8, "box.boundary": "periodic", "time.start": 0, "time.end": 1}]),
    (1, None, [{"generate.kind": "uniform", "generate.count": 64},
               {"input.file": "box.h5", "units.G": 1}]),
]  # fmt: skip
ISOLATED = [
    (1, None, [{"time.start": a, "time.end": b} for a, b in ((0, 1), (50, 51), (0, -1))]),
    (1, "generate.kind", ["plummer", "hernquist", "king", "nfw"]),
    (1, "generate.count", [2, 31, 150]),
    (0.5, None, [{"generate.position": [6, 0, 1], "generate.velocity": [0, 1.2, 0.2]}]),
    (0.2, "generate.separation", [8]),
]  # fmt: skip
HOST = [
    {"external.host.kind": kind, "external.host.mass": 20, "external.host.radius": 2}
    for kind in ("plummer", "hernquist", "nfw")
]
HOST += [
    HOST[0] | {"external.host.trajectory": "path.txt", "external.host.scale": "growth.txt"},
    HOST[1] | {"external.frame.kind": "uniform", "external.frame.acceleration": "path.txt"},
]
GALAXY = {"generate.kind": "galaxy", "generate.count": None} | {
    f"generate.{part}.{key}": value
    for part, more in (("halo", {"mass": 4}), ("disc", {"mass": 1, "height": 0.2}))
    for key, value in ({"radius": 1, "count": 75} | more).items()
}
PM = [(1, "gravity.method", ["pm"]), *MESH]
TREEPM = [(1, "gravity.method", ["treepm"]), *MESH, *SOFTENED, (1, "gravity.tolerance", [0.01])]

FAMILIES = {
    "comoving pm": [*COMOVING, *PERIODIC, *PM, (0.5, "time.integrator", ["leapfrog", "fastpm"])],
    "comoving treepm": [*COMOVING, *PERIODIC, *TREEPM],
    "static box": [*STATIC_BOX, *PERIODIC, *TREEPM, (1, "gravity.softening", [0.2])],
    "cluster": [
        *ISOLATED,
        *SOFTENED,
        (1, "gravity.method", ["tree", "direct"]),
        (1, "gravity.softening", [0.05, 0.2]),
        (0.4, None, HOST),
        (0.4, None, [{"output.bound": True, "output.view": view} for view in ("auto", "remnant")]),
        (0.5, "output.profiles", [True]),
        (0.3, None, [GALAXY]),
    ],
    "tracers": [*ISOLATED, (1, "gravity.method", ["none"]), (1, None, HOST)],
    "compact": [
        *COMOVING,
        *PERIODIC,
        *PM,
        (0.5, "time.integrator", ["leapfrog"]),
        (1, None, [{"particles.precision": "compact", "particles.bytes": n} for n in (12, 8)]),
    ],
    "zoom": [*ZOOM, *PERIODIC, *TREEPM],
}
EVERY_FAMILY = [
    (1, "time.steps", [4, 8, 12]),
    (0.3, "particles.precision", ["extended"]),
    (0.4, "output.format", ["swift", "arrays"]),
    (0.2, "output.precision", ["double", "small"]),
    (0.3, "output.fields", [["potential"], ["acceleration", "potential"]]),
    (0.15, None, [{"output.subsample": 0.3}, {"output.snapshots": False}]),
    (0.4, "output.diagnostics_every", [1, 3]),
    (0.3, "output.images", [True]),
    (0.3, "output.frames_every", [1, 3]),
    (1, "output.image_size", [16]),
]


def time_at(config, share):
    return config["time.start"] + share * (config["time.end"] - config["time.start"])


def draw_mix(seed, folder):
    """The families take turns. It writes the input that a mix may name into `folder`."""
    chance = random.Random(seed)
    config = {}
    for share, key, values in [*EVERY_FAMILY, *list(FAMILIES.values())[seed % len(FAMILIES)]]:
        if chance.random() < share:
            config |= {key: chance.choice(values)} if key else chance.choice(values)
    shares = chance.sample([0, 0.13, 0.5, 0.7], chance.randrange(3))
    config["output.times"] = sorted(time_at(config, share) for share in shares)
    early, start, late = (time_at(config, share) for share in (-2, 0, 2))
    (folder / "path.txt").write_text(f"{early} -1 1 0\n{start} 0 0 0\n{late} 0.5 0 1\n")
    (folder / "growth.txt").write_text(f"{early} 0.5\n{late} 1.5\n")
    if chance.random() < 0.3:
        config |= {"output.orbits": True, "output.orbits_every": chance.choice([0, 1, 3])}
    write_arrays(folder / "box.h5", *clustered(64, box=8, seed=seed))
    np.save(folder / "noise.npy", np.random.default_rng(seed).normal(size=(6, 6, 6)))
    return config
