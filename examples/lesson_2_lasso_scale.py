# %% [markdown]
# # Why scale changes the lasso
#
# The lasso minimises ½‖y − Dθ‖² + λ‖θ‖₁: the misfit, plus a price λ on the size of each
# coefficient. A column of large numbers needs only a small coefficient, so it comes cheap.
#
# Here are five exact points of y = 2x − x²/2, once with x in metres and once in centimetres.
# With `scale="none"` the columns of D are x and x² just as they were recorded.

# %%
import matplotlib.pyplot as plt
import numpy as np

import eqdisc as eq

x = np.arange(-2.0, 3.0)
y = 2 * x - x**2 / 2
metres, centimetres = {"x [m]": x, "y": y}, {"x [cm]": 100 * x, "y": y}
library = ["x", "x**2"]

for data in (metres, centimetres):
    law = eq.fit(data, "y", library, eq.Lasso(18, scale="none"))
    print(eq.convert_units(law, {"x": "m"}).text(digits=3))

# %% [markdown]
# The same measurements and the same λ gave two different laws. The cure is to divide each column
# by its length, here √10 and √34, before the price is set. That is the default.

# %%
for data in (metres, centimetres):
    law = eq.fit(data, "y", library, eq.Lasso(0.5))
    print(eq.convert_units(law, {"x": "m"}).text(digits=3))

# %% [markdown]
# The *path* follows the coefficients as λ falls. Each term enters at a *knot*. Without scaling,
# the unit even decides which term enters first.

# %%
paths = {
    "Raw columns, x in m": eq.lasso_path(metres, "y", library, scale="none"),
    "Raw columns, x in cm": eq.lasso_path(centimetres, "y", library, scale="none"),
    "Unit columns, any unit": eq.lasso_path(metres, "y", library),
}
figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for panel, (title, path) in zip(panels, paths.items(), strict=True):
    print(f"{title}: knots at {path.knots[0]:.6g} and {path.knots[1]:.6g}")
    penalties = [1.1 * path.knots[0], *path.knots, 0]
    fits = [eq.convert_units(path.at(penalty), {"x": "m"}).coefficients for penalty in penalties]
    for term in library:
        values = [fit[term].magnitude if term in fit else 0 for fit in fits]
        panel.plot(penalties, values, "o-", markevery=[1, 2], label=term)
    panel.set(title=title, xlabel="λ")
    panel.locator_params(axis="x", nbins=4)
panels[0].set_ylabel("coefficient, for x in m")
panels[0].legend()
plt.show()

# %% [markdown]
# The price also shrinks the coefficients that survive. A refit by least squares on the chosen
# terms undoes that, but it cannot bring back a term that was left out.

# %%
for penalty in (0.5, 3):
    law = eq.fit({"x": x, "y": y}, "y", library, eq.Lasso(penalty, refit=True))
    print(f"λ = {penalty}: {law.text(digits=3)}")

# %% [markdown]
# ## Exercises
#
# 1. On these points x and x² are orthogonal. Show that each then enters at λ = |column · y|, and
#    check the knots above.
# 2. Record x in kilometres. Predict the knots without scaling, then compute them.
# 3. Fit y = 2x with the library `["x", "100*x"]` and `eq.BasisPursuit(scale="none")`. Which term
#    wins, and why? What do the notes say with the default scale?
