# %% [markdown]
# # Underfitting, overfitting, ridge and outliers
#
# We simulate 14 noisy points of sin(2πx) and fit polynomials of degree 1 to 9. The *training*
# error is that on the fitted rows. The *validation* error is that on rows held out from the fit.

# %%
import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

noise = np.random.default_rng(1)
x = np.linspace(0, 1, 14)
data = {"x": x, "y": np.sin(2 * np.pi * x) + noise.normal(0, 0.25, len(x))}

curve = eq.validation_curve(data, "y", degrees=range(1, 10))
for degree, training, held_out in zip(curve.values, curve.training, curve.validation, strict=True):
    print(
        f"degree {degree}: training {training.magnitude:.2f}, validation {held_out.magnitude:.2f}"
    )

# %% [markdown]
# The training error can only fall, so it cannot choose a degree. The validation error is high at
# both ends. A line *underfits*: it cannot bend. Degree 9 *overfits*: it follows the noise, with
# huge coefficients of opposite signs.
#
# *Ridge* regression puts a price on the squares of the coefficients, and so tames them.

# %%
laws = {
    "degree 1": eq.fit(data, "y", eq.polynomial("x", 1), eq.LeastSquares()),
    "degree 3": eq.fit(data, "y", eq.polynomial("x", 3), eq.LeastSquares()),
    "degree 9": eq.fit(data, "y", eq.polynomial("x", 9), eq.LeastSquares()),
    "degree 9, ridge": eq.fit(data, "y", eq.polynomial("x", 9), eq.Ridge(1e-4)),
}
grid = {"x": np.linspace(0, 1, 200)}
truth = {**grid, "y": np.sin(2 * np.pi * grid["x"])}
for name, law in laws.items():
    largest = max(abs(weight.magnitude) for weight in law.coefficients.values())
    error = law.score(truth).rmse.magnitude
    print(f"{name:15}  largest coefficient {largest:6.0f}, RMSE from the true curve {error:.2f}")

# %% [markdown]
# Squares have a weakness of their own: one wild point costs so much that the whole fit leans
# toward it. An RMSE far above the mean absolute error (MAE) is a hint. A *robust* loss limits what
# any one row can cost. Here the line is y = 1 + 2x, and one value was typed wrongly.

# %%
typed = {"x": x, "y": 1 + 2 * x + noise.normal(0, 0.1, len(x))}
typed["y"][12] -= 3
dragged = eq.fit(typed, "y", ["1", "x"], eq.LeastSquares())
robust = eq.fit(typed, "y", ["1", "x"], eq.LeastSquares(), loss="bisquare")
print("squared:", dragged.text(digits=2), "with", dragged.metrics)
print("robust: ", robust.text(digits=2))

figure, (errors, curves, lines) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
eq.plot.validation_curve(curve, ax=errors).set_title("Choosing the degree")
for panel, table, fits in [
    (curves, data, laws),
    (lines, typed, {"squared": dragged, "robust": robust}),
]:
    panel.plot(table["x"], table["y"], "ko", markersize=4)
    for name, law in fits.items():
        panel.plot(grid["x"], law.predict(grid).magnitude, label=name)
    panel.set(xlabel="x", ylabel="y")
    panel.legend(fontsize="small")
curves.set_title("Too stiff, too free, and tamed")
lines.set_title("One outlier")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Use 140 points in place of 14. What happens to the gap between the two errors?
# 2. Try ridge penalties from 1e-8 to 10. Which end overfits, and which underfits?
# 3. Move the wrong value to the middle of the range. Why does the slope suffer less?
