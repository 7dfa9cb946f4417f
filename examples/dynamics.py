"""Find a predator-prey law in two noisy, unevenly sampled runs, and test it on a third.

The runs are simulated. Run ``python examples/dynamics.py [FIGURE.png]``.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.integrate import solve_ivp

import eqdisc as eq

random = np.random.default_rng(0)


def rates(time, state):
    algae, grazers = state
    eaten = 1.2 * algae * grazers / (300 + algae)
    return [0.9 * algae * (1 - algae / 1000) - eaten, 0.5 * eaten - 0.3 * grazers]


def experiment(start):
    """Sixty days of readings at irregular times, each 3% off."""
    days = np.sort(random.uniform(0, 60, 200))
    exact = solve_ivp(rates, (0, 60), start, t_eval=days, rtol=1e-10).y
    algae, grazers = exact * random.normal(1, 0.03, exact.shape)
    return {"t [day]": days, "algae [mg/L]": algae, "grazers [mg/L]": grazers}


system = eq.discover_dynamics([experiment([800, 50]), experiment([150, 400])], time="t")
print(system.summary())

held_out = experiment([400, 100])
for name, metrics in system.score(held_out).items():
    print(f"{name}, simulated along a run that was held out: {metrics}")

eq.plot.trajectories(system, held_out)
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1], dpi=100)
else:
    plt.show()
