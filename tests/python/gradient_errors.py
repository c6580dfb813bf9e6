"""Usage: gradient_errors.py [PER_SIDE [DEVICE]]

Prints the table of docs/accuracy.md: how far the gradients of mean(delta^2), and through the
particles, are from those of the double-precision reference, by steps and clustering.
"""

import itertools
import sys
import warnings

import gpusim
from problems import BOX, cotangents_for, relative_error, white_noise
from reference_model import PARAMETERS, outputs_and_vjp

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
    outputs, vjp = outputs_and_vjp(config, noise, device)
    by_density = 2 * outputs["density"] / outputs["density"].size
    line = f"{fineness} {spacing:5} {steps:3} {assignment}:"
    for kind, cotangent in [("density", by_density), ("particles", cotangents_for(outputs))]:
        expected = vjp({kind: cotangent} if kind == "density" else cotangent)
        model = gpusim.Model(config | {"pipeline.device": device}, outputs=kind)
        found = model.vjp(noise, cotangent)
        errors = {name: relative_error(found[name], expected[name]) for name in expected}
        worst = max(PARAMETERS, key=errors.get)
        line += f" {kind} {model.reversal_error:.0e} cells,"
        line += f" {errors['noise']:.0e}, {errors[worst]:.0e} ({worst});"
    print(line, flush=True)
