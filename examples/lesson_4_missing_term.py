# %% [markdown]
# # The missing term in the residuals
#
# A fit can use only the terms that it is offered. What it lacks does not vanish: it is left in the
# *residuals*, the observed values less the predicted ones.
#
# We simulate y = 2x − x²/2 with noise of 0.15, and offer 1, x and x³, but not x².

# %%
import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

x = np.linspace(-2, 2, 41)
data = {"x": x, "y": 2 * x - x**2 / 2 + np.random.default_rng(0).normal(0, 0.15, len(x))}

lacking = eq.fit(data, "y", ["1", "x", "x**3"])
print(lacking)
print(lacking.metrics)

# %% [markdown]
# R² looks respectable, and the constant is clearly not zero, though the true law has none. It is
# standing in for the average of −x²/2. No single figure reveals that, but the residuals do: noise
# has no shape, and these form an arch, the same for x as for −x. An even pattern needs an even
# term.

# %%
print("The residuals point to", lacking.missing_term)

repaired = eq.fit(data, "y", ["1", "x", "x**3", lacking.missing_term])
print(repaired)
print(repaired.metrics)
print("Now they look like noise:", eq.check_residuals(repaired, data).passed)

# %% [markdown]
# With x² on offer, the false constant goes and the RMSE falls to the noise.

# %%
figure, panels = plt.subplots(2, 2, figsize=(8, 5.4), sharey="row", layout="constrained")
for (above, below), law in zip(panels.T, (lacking, repaired), strict=True):
    eq.plot.fit(law, data, ax=above)
    eq.plot.residuals(law, data, ax=below)
panels[0, 0].set_title("Without x²")
panels[0, 1].set_title("With x²")
plt.show()

# %% [markdown]
# A term that the residuals suggest is a hypothesis. It was found on these rows, so test it on
# others before you believe it.
#
# ## Exercises
#
# 1. By hand, fit 1, x and x³ to the exact points at x = −2, −1, 0, 1, 2. You should find
#    y = −1 + 2x, with residuals −1, ½, 1, ½, −1.
# 2. Offer only x and x³. What happens to the mean of the residuals?
# 3. Simulate y = a·b with a and b between −1 and 1, and fit a plane. Plot the residuals against a,
#    against b, and against a·b.
