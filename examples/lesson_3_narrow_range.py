# %% [markdown]
# # A narrow range hides curvature
#
# Seen from close up, every smooth curve is straight. We simulate 15 measurements of
# y = 2x − x²/2 between x = 0.9 and 1.1, with noise of 0.05, and fit a line and a parabola.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

noise = np.random.default_rng(1)


def measure(x):
    return 2 * x - x**2 / 2 + noise.normal(0, 0.05, len(x))


x = np.linspace(0.9, 1.1, 15)
narrow = {"x": x, "y": measure(x)}
line = eq.fit(narrow, "y", ["1", "x"], eq.LeastSquares())
parabola = eq.fit(narrow, "y", ["x", "x**2"], eq.LeastSquares())
for law in (line, parabola):
    print(f"{law.text(digits=2):24} RMSE {law.metrics.rmse.magnitude:.4f}")

# %% [markdown]
# Both fit to within the noise. The reason shows without any y at all. *Coherence* is the largest
# cosine between two columns: near 1, one column can stand in for the other.

# %%
for points in (x, np.linspace(-2, 2, 15)):
    found = eq.diagnose({"x": points}, ["1", "x", "x**2"])
    print(f"x from {points[0]} to {points[-1]}: coherence {found.coherence:.4f}")

# %% [markdown]
# Outside the range the two part company, and a prediction there comes with a warning. More points
# in the same range would help very little. The useful place to measure is where the rivals
# disagree most, relative to the noise.

# %%
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    line.predict({"x": [3.0]})
print(caught[0].message)

best = eq.next_measurement([line, parabola], {"x": (0, 3)}).point["x"].magnitude
print(f"Measure next at x = {best:g}")

# %% [markdown]
# One more measurement, taken there, settles it.

# %%
wider = {"x": np.append(x, best), "y": np.append(narrow["y"], measure(np.array([best])))}
settled = eq.fit(wider, "y", ["1", "x", "x**2"])
print(settled.text(uncertainty=True))

figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
eq.plot.fit(line, narrow, band=None, rivals=[parabola], ax=panels[0])
eq.plot.fit(line, narrow, band=None, rivals=[parabola], span=(0, 3), ax=panels[1])
eq.plot.fit(settled, wider, span=(0, 3), ax=panels[2])
for panel, title in zip(panels, ["Close up", "From afar", "With one more point"], strict=True):
    panel.set_title(title)
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Find the tangent to 2x − x²/2 at x = 1. How far is it from the curve at x = 1.1? Compare that
#    with the noise.
# 2. Roughly how many points between 0.9 and 1.1 would it take to see that gap?
# 3. Set the noise to zero. Is the narrow range still a problem?
