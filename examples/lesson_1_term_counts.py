# %% [markdown]
# # One parabola, three term counts
#
# An equation with few terms is called sparse. This lesson shows that the count belongs to the
# functions we choose to write it in, its *basis*, as much as to the curve.
#
# Take y = 2x − x²/2, and write it in powers of x − 1.

# %%
import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

law = eq.equation("y = 2*x - x**2/2")
print(eq.change_basis(law, eq.Shifted({"x": 1})))

# %% [markdown]
# Two terms became three, and the curve did not move. A basis that holds the parabola itself needs
# only one term. That is no simpler: *size* counts every number, variable and operation, and the
# one term has the same size as the two.

# %%
x = np.arange(-2.0, 3.0)
data = {"x": x, "y": 2 * x - x**2 / 2}
tailored = eq.CustomBasis(["1", "x", "2*x - x**2/2"], name="Tailored")
bases = [eq.Monomial(), eq.Shifted({"x": 1}), tailored]
others = [eq.Shifted({"x": 2}), eq.Orthogonal(data), eq.Legendre(data), eq.Chebyshev(data)]
for row in eq.compare_bases(law, bases + others):
    print(f"{row.name:21} terms {row.terms}, size {row.size:2}:  {row.equation}")

# %% [markdown]
# Each panel shows the terms of one basis. They always add up to the same black curve.

# %%
grid = np.linspace(-2, 2, 101)
figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for panel, basis in zip(panels, bases, strict=True):
    rewritten = eq.change_basis(law, basis)
    panel.plot(grid, law.predict({"x": grid}).magnitude, "k", linewidth=3, label="sum")
    for term, weight in rewritten.coefficients.items():
        part = eq.equation(weight.number * term).predict({"x": grid}).magnitude
        panel.plot(grid, part, "--", label=f"{weight} × ({term})")
    panel.set(title=basis.name, xlabel="x")
    panel.legend(loc="lower right")
panels[0].set_ylabel("y")
plt.show()

# %% [markdown]
# Least squares asks only which curve is nearest the points, so the basis cannot matter to it.
# The lasso also pays for each coefficient, and the coefficients depend on the basis.

# %%
for solver in (eq.LeastSquares(), eq.Lasso(0.5)):
    print(eq.compare_bases(law, bases, data, solver).notes[-1])

# %% [markdown]
# ## Exercises
#
# 1. Multiply out 3/2 + (x − 1) − (x − 1)²/2 by hand.
# 2. Besides 0 and 2, one more origin gives two terms. Find it, and say what is special about the
#    curve at each of the three.
# 3. Predict what `eq.sparsest_shift("x**3 - 6*x**2 + 12*x - 5")` returns, and then run it.
