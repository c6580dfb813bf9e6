"""Usage: gradient_errors.py [PER_SIDE [DEVICE]]

Prints the table of docs/accuracy.md: how far the gradient of mean(delta^2) is from that of the
double-precision reference, by steps and clustering.
"""

import itertools
import sys
import warnings

import numpy as np

import gpusim
from problems import BOX, relative_error, white_noise
from reference_model import PARAMETERS, value_and_gradients

side = int(sys.argv[1]) if len(sys.argv) > 1 else 32
device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
noise = white_noise((side,) * 3)
warnings.simplefilter("ignore", gpusim.GpusimWarning)

# Cells to a spacing, the spacing in Mpc/h, and steps.
RUNS = [(1, 8, 10), (1, 1, 10), (1, 1, 40), (1, 0.125, 160), (2, 8, 10), (2, 1, 40)]
RUNS += [(2, 0.125, 40), (2, 0.125, 160), (4, 0.125, 40), (4, 0.125, 160)]

print("run, assignment: reversal error; errors by the noise and by the worst parameter")
for (fineness, spacing, steps), assignment in itertools.product(RUNS, ["cic", "tsc"]):
    config = BOX | {"generate.per_side": side, "gravity.mesh": fineness * side}
    config |= {"box.size": spacing * side, "time.start": 0.02, "time.steps": steps}
    config |= {"gravity.assignment": assignment, "particles.precision": "single"}
    _, expected = value_and_gradients(config, noise, lambda d: (d**2).mean(), device)
    model = gpusim.Model(config | {"pipeline.device": device})
    delta = np.asarray(model(noise))
    found = model.vjp(noise, 2 * delta / delta.size)
    errors = {name: relative_error(found[name], expected[name]) for name in expected}
    worst = max(PARAMETERS, key=errors.get)
    print(
        f"{fineness} {spacing:5} {steps:3} {assignment}: {model.reversal_error:.0e} cells;",
        f"{errors['noise']:.0e}, {errors[worst]:.0e} ({worst})",
        flush=True,
    )
