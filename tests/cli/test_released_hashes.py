"""Every method and integrator ends with the bits that version 0.1.0 gave."""

import pytest

from released import assert_ends_as_released

BOX = {
    "generate.per_side": 8,
    "box.size": 20,
    "cosmology.omega_m": 0.31,
    "time.start": 0.05,
    "time.steps": 5,
    "output.times": [0.5],
}
PM = BOX | {"gravity.mesh": 16, "gravity.assignment": "cic"}
TREEPM = BOX | {
    "gravity.method": "treepm",
    "gravity.mesh": 32,
    "gravity.assignment": "pcs",
    "gravity.softening": 0.2,
    "defaults.edition": 1,
}
SPHERE = {"generate.kind": "plummer", "generate.count": 300, "time.end": 1, "time.steps": 8}
DIRECT = SPHERE | {"gravity.method": "direct", "gravity.softening": 0.05}
TREE = DIRECT | {"gravity.method": "tree", "defaults.edition": 1}
ADAPTIVE = {"time.steps": None, "defaults.edition": 1}

PERIODIC = {
    "pm": PM,
    "pm-tsc": PM | {"gravity.assignment": "tsc", "time.spacing": "log"},
    "pm-pcs": PM | {"gravity.assignment": "pcs", "cosmology.w0": -0.9, "cosmology.wa": 0.2},
    "pm-fastpm": PM | {"time.integrator": "fastpm"},
    "pm-bullfrog": PM | {"time.integrator": "bullfrog"},
    "pm-static": {
        "generate.kind": "uniform",
        "generate.count": 500,
        "box.size": 1,
        "gravity.mesh": 16,
        "gravity.assignment": "cic",
        "time.end": 0.02,
        "time.steps": 5,
    },
    "treepm": TREEPM,
    "treepm-fastpm": TREEPM | {"time.integrator": "fastpm"},
    "treepm-bullfrog": TREEPM | {"time.integrator": "bullfrog"},
    "treepm-adaptive": TREEPM | ADAPTIVE | {"time.end": 0.6},
}
ISOLATED = {
    "pm-isolated": SPHERE | {"gravity.mesh": 16, "gravity.assignment": "cic"},
    "tree": TREE,
    "tree-adaptive": TREE | ADAPTIVE,
    "direct": DIRECT | {"gravity.kernel": "plummer"},
    "direct-adaptive": DIRECT | ADAPTIVE,
}


@pytest.mark.parametrize("name", PERIODIC | ISOLATED)
def test_one_rank(gpusim, name):
    assert_ends_as_released(gpusim.run((PERIODIC | ISOLATED)[name]), name)


@pytest.mark.parametrize("name", PERIODIC)
def test_two_ranks(gpusim, mpi, name):
    assert_ends_as_released(gpusim.run(PERIODIC[name], ranks=2), f"{name} on two ranks")
