# %% [markdown]
# # Two responses tied by a balance
#
# Two bodies push on each other, so the forces on them are equal and opposite: a + b = 0. We
# simulate both forces against the compression x. The gauge for a is good and reads in newtons;
# that for b is poor and reads in kilonewtons. The true law is a = 40x + 3x², with x in mm.

# %%
import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

noise = np.random.default_rng(2)
x = np.linspace(0, 5, 25)
force = 40 * x + 3 * x**2
data = {
    "x [mm]": x,
    "a [N]": force + noise.normal(0, 2, len(x)),
    "b [kN]": (-force + noise.normal(0, 20, len(x))) / 1000,
}
library = eq.polynomial("x", 3)

separate = eq.fit(data, ["a", "b"], library)
print(separate)

# %% [markdown]
# Each fit is good on its own, but they disagree: the poor gauge cannot see the x² term. Together
# they claim a net force from nowhere. Still, they come close to a balance, and eqdisc can list the
# identities that a system nearly obeys.
#
# If a + b = 0 for every x, the coefficients must cancel term by term, once they are in the same
# unit. Stated as a constraint, the balance holds while the terms are being chosen.

# %%
print(eq.near_identities(separate))

balanced = eq.fit(data, ["a", "b"], library, constraints=["a + b = 0"])
print(balanced)

# %% [markdown]
# The poor gauge has borrowed the good one's precision, and the net force is zero everywhere.

# %%
grid = {"x [mm]": np.linspace(0, 5, 100)}
figure, (forces, net) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
forces.plot(x, data["a [N]"], "k.", label="a, measured")
forces.plot(x, -1000 * data["b [kN]"], "kx", label="−b, measured")
for name, system in {"separate": separate, "balanced": balanced}.items():
    a, b = (values.to("N").magnitude for values in system.predict(grid).values())
    forces.plot(grid["x [mm]"], -b, label=f"−b, {name}")
    net.plot(grid["x [mm]"], a + b, label=name)
forces.set(xlabel="x (mm)", ylabel="force (N)", title="The two gauges")
net.set(xlabel="x (mm)", ylabel="a + b (N)", title="The net force")
forces.legend()
net.legend()
plt.show()

# %% [markdown]
# A constraint is obeyed even when it is false, so look at what it costs: the squared error with
# it, over that without it. Near 1, the data agree. Suppose now that a third of the force on b
# leaks into a support.

# %%
leaking = {**data, "b [kN]": data["b [kN]"] * 2 / 3}
forced = eq.fit(leaking, ["a", "b"], library, constraints=["a + b = 0"])
for name, system in {"true balance": balanced, "false balance": forced}.items():
    print(f"{name}: the cost for b is {system['b'].details.constraint_cost:.1f}")

# %% [markdown]
# ## Exercises
#
# 1. Show that if two polynomials sum to zero for every x, so does each pair of coefficients.
# 2. Read `forced.notes`. Which identity does `eq.near_identities` find in a free fit of `leaking`?
# 3. There is no force without compression. Add the constraint `"a(x=0) = 0"`. Which term does it
#    rule out?
