import io
import pickle

import matplotlib
import numpy as np
import pytest
from scipy import stats

import eqdisc as eq

X = np.linspace(1, 5, 21)
NOISE = np.random.default_rng(0).normal(0, 0.1, 21)
LINE = {"x [cm]": X, "T [°C]": 20 + 3 * X + NOISE}
PARABOLA = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}


@pytest.fixture(scope="module")
def line():
    return eq.fit(LINE, "T", ["1", "x"], eq.LeastSquares(), errors="classical")


def series(ax, label):
    (found,) = (line for line in ax.lines if line.get_label() == label)
    return np.array(found.get_data(), dtype=float)


def drawn_text(ax):
    """The figure as SVG in which plain text, unlike mathtext, stays in one piece."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def test_a_fit_and_its_band_are_the_textbook_ones_in_the_tables_units(ax, line):
    assert eq.plot.fit(line, LINE, span=("0 mm", "0.1 m"), ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x (cm)", "T (°C)")
    assert series(ax, "Data") == pytest.approx(np.array([X, LINE["T [°C]"]]))
    reference = stats.linregress(X, LINE["T [°C]"])
    x, y = series(ax, "Fit")
    assert (x[0], x[-1]) == pytest.approx((0, 10))
    assert y == pytest.approx(reference.intercept + reference.slope * x)
    corners = ax.collections[0].get_paths()[0].vertices
    reach = stats.t.ppf(0.975, 19) * reference.intercept_stderr
    assert np.ptp(corners[corners[:, 0] == 0, 1]) == pytest.approx(2 * reach)


def test_other_variables_are_held_and_points_keep_their_residuals(ax):
    z = np.random.default_rng(1).permutation(X)
    data = {"z [s]": z, "x [m]": X, "y": 10 * X + z + NOISE}
    law = eq.fit(data, "y", ["x", "z"])
    eq.plot.fit(law, data, ax=ax)
    x, y = series(ax, "Data, adjusted")
    on_curve = law.predict({"x [m]": x, "z": "3 s"}).magnitude
    assert y - on_curve == pytest.approx(data["y"] - law.predict(data).magnitude)
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == ("x (m)", "At z = 3 s")


def test_a_curve_has_gaps_at_a_pole_and_outside_its_domain(ax):
    law = eq.equation("y = sqrt(x)/(x - 3.1)")
    data = {"x": X, "y": X**0.5 / (X - 3.1)}
    eq.plot.fit(law, data, span=(-1, 5), rivals=[eq.equation("y = x**2")], label="law", ax=ax)
    x, y = series(ax, "law")
    assert np.isnan(y[x < 0]).all()
    assert x[(x > 0) & np.isnan(y)] == pytest.approx([3.1], abs=0.02)
    assert series(ax, "c0·x²")[1] == pytest.approx(x**2)
    assert ax.get_ylim()[1] < 3 * data["y"].max()


def test_residuals_skip_missing_rows_and_keep_their_error_bars(ax, line):
    data = {**LINE, "hour": np.where(X == 1, np.nan, X * 2)}
    eq.plot.residuals(line, data, "hour", sigma=X / 10, ax=ax)
    expected = LINE["T [°C]"] - np.polyval(np.polyfit(X, LINE["T [°C]"], 1), X)
    assert np.array(ax.lines[-1].get_data()) == pytest.approx(np.array([X * 2, expected])[:, 1:])
    bars = np.array(ax.collections[0].get_segments())
    assert np.ptp(bars[:, :, 1], axis=1) == pytest.approx(X[1:] / 5)


def test_outliers_of_a_robust_fit_are_ringed(ax):
    data = {"x": X, "y": X + NOISE + 9 * (X == 2)}
    eq.plot.residuals(eq.fit(data, "y", ["x"], loss="huber"), data, ax=ax)
    assert series(ax, "Outlier")[0].tolist() == [2]


@pytest.mark.parametrize(
    ("x", "power", "expected"),
    [
        (np.geomspace(0.01, 100, 20), 1.5, ("log", "log")),
        (np.linspace(0.01, 100, 20), 1, ("linear", "linear")),
        (np.geomspace(1, 30, 20), 2, ("log", "log")),
        (np.append(0, np.geomspace(0.01, 100, 20)), 0.1, ("symlog", "linear")),
    ],
)
def test_axes_are_logarithmic_where_data_span_decades(ax, x, power, expected):
    law, data = eq.equation(f"y = x**{power}"), {"x": x, "y": x**power}
    eq.plot.fit(law, data, ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == expected
    other = ax.figure.add_subplot()
    assert eq.plot.fit(law, data, log="none", ax=other).get_xscale() == "linear"


@pytest.mark.parametrize(
    ("sigma", "bars"), [("dy", X / 10), ("20 mN", 0.02 + 0 * X), (X / 5, X / 5)]
)
def test_declared_errors_are_drawn_also_after_saving(ax, sigma, bars):
    data = {"x": X, "y [N]": X + NOISE, "dy [N]": X / 10}
    law = eq.fit(data, "y", ["x"]).recorded_in(eq.Dataset(data), {"y": sigma})
    eq.plot.fit(pickle.loads(pickle.dumps(law)), data, ax=ax)
    assert np.ptp(np.array(ax.collections[0].get_segments())[:, :, 1], axis=1) == pytest.approx(
        2 * bars
    )


def test_residuals_lie_under_the_fit_and_outliers_are_marked_in_both(ax):
    data = {"x": X, "y": X + NOISE + 9 * (X == 2)}
    law = eq.fit(data, "y", ["x"], loss="huber")
    eq.plot.fit(law, data, residuals=True, ax=ax).set_xlabel("Mine")
    _, below = ax.figure.axes
    assert (
        series(ax, "Outlier")[0].tolist() == series(below, "Outlier, off scale")[0].tolist() == [2]
    )
    misses = data["y"] - law.predict(data).m
    assert below.lines[1].get_ydata()[X != 2] == pytest.approx(misses[X != 2])
    assert below.get_xlabel() == "Mine"


def test_rivals_are_drawn_beyond_the_data(ax, line):
    rival = eq.fit(LINE, "T", ["1", "x", "x**2"], eq.LeastSquares()).replace(name="Bow", share=0.2)
    eq.plot.fit(line, LINE, rivals=[rival], ax=ax)
    assert series(ax, "Bow (20 %)")[0][[0, -1]] == pytest.approx([0, X[-1] + np.ptp(X) / 2])


def test_an_implicit_equation_is_drawn_where_it_has_a_solution(ax):
    eq.plot.fit(eq.equation("y = x + y**2"), {"x": [0, 0.16], "y": [0, 0.2]}, span=(0, 1), ax=ax)
    x, y = series(ax, "Fit")
    assert y[x < 0.25] == pytest.approx(0.5 - np.sqrt(0.25 - x[x < 0.25]))
    assert np.isnan(y[x > 0.25]).all()


def test_predicted_against_observed_for_a_transformed_target(ax):
    data = {"x": X, "y": np.exp(2 * X)}
    eq.plot.predicted(eq.fit(data, "log(y)", ["x"]), data, ax=ax)
    assert np.array(ax.lines[0].get_data()) == pytest.approx(np.array([2 * X, 2 * X]))
    assert ax.get_xlabel() == "Observed log(y)"


@pytest.mark.parametrize("name", [r"$\frac$", "_hidden", "US$ per AU$"])
def test_names_are_drawn_as_they_stand(ax, name):
    data, library = {name: X, "y": X + NOISE}, eq.polynomial([name], 1)
    eq.plot.fit(eq.fit(data, "y", library), data, ax=ax)
    assert f">{name}</text>" in drawn_text(ax)
    ax.clear()
    eq.plot.lasso_path(eq.lasso_path(data, "y", library), ax=ax)
    assert f"{name}</text>" in drawn_text(ax)


def test_the_lasso_path_of_orthogonal_columns_is_a_soft_threshold(ax):
    eq.plot.lasso_path(eq.lasso_path(PARABOLA, "y", ["x", "x**2"]), ax=ax)
    for label, sign, start in (("x", 1, 2 * 10**0.5), ("x²", -1, 34**0.5 / 2)):
        penalties, values = series(ax, label)
        assert values == pytest.approx(sign * np.maximum(start - penalties, 0))


def test_a_validation_curve_is_in_order_of_degree(ax):
    eq.plot.validation_curve(eq.validation_curve(LINE, "T", degrees=[2, 0, 1]), ax=ax)
    y = LINE["T [°C]"]
    expected = [np.std(y - np.polyval(np.polyfit(X, y, degree), X)) for degree in range(3)]
    assert series(ax, "Training") == pytest.approx(np.array([range(3), expected]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Degree", "RMSE (K)")


def test_accuracy_marks_the_chosen_equation(ax, line):
    eq.plot.accuracy(eq.best_subsets(LINE, "T", eq.polynomial("x", 3)), ax=ax)
    point = series(ax, "c0 + c1·x (chosen)").ravel()
    assert point == pytest.approx([line.size, line.metrics.rmse.magnitude])


def test_coherence_shows_absolute_cosines(ax):
    eq.plot.coherence(eq.diagnose(PARABOLA, ["1", "x", "-x**2"]), ax=ax)
    cosine = 10 / (5 * 34) ** 0.5
    expected = np.array([[1, 0, cosine], [0, 1, 0], [cosine, 0, 1]])
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(expected, abs=1e-12)


def test_stability_has_a_bar_for_each_term(ax):
    result = eq.stability(LINE, "T", ["x**2", "1", "x"], resamples=10)
    eq.plot.stability(result, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1", "x", "x²"]
    assert [bar.get_width() for bar in ax.patches] == [1, 1, result.frequency["x**2"]]


def test_term_counts(ax):
    bases = [eq.Monomial(), eq.Shifted({"x": 1})]
    eq.plot.term_counts(eq.compare_bases("2*x - x**2/2", bases), ax=ax)
    assert [bar.get_width() for bar in ax.containers[0]] == [2, 3]


def test_trajectories_are_drawn_in_the_units_of_the_run(ax):
    t = np.linspace(0, 4, 40)
    run = {"t [s]": t, "x [m]": np.cos(t), "v [m/s]": -np.sin(t)}
    system = eq.discover_dynamics(run, "t", ["x", "v"])
    other = {"t [ms]": 1000 * t, "x [cm]": 5 * np.sin(t), "v [cm/s]": 5 * np.cos(t)}
    panels = ax.figure.subplots(2)
    assert eq.plot.trajectories(system, other, ax=panels) == list(panels)
    assert [panel.get_ylabel() for panel in panels] == ["x (cm)", "v (cm/s)"]
    times, x = series(panels[0], "Simulation")
    assert times[-1] == pytest.approx(4000)
    assert x == pytest.approx(5 * np.sin(times / 1000), abs=1e-3)
    eq.plot.trajectories(system, other, ax=ax)
    assert series(ax, "v (cm/s)")[1][0] == pytest.approx(5, abs=1e-3)


def test_a_later_file_of_timestamps_lies_on_the_curve(ax):
    def day(first):
        hours = np.arange(first, first + 6)
        return {"t": np.datetime64("2024-03-01T00") + hours, "y": 2.0 * hours}

    eq.plot.fit(eq.fit(day(0), "y", ["t"]), day(10), ax=ax)
    assert np.interp(series(ax, "Data")[0], *series(ax, "Fit")) == pytest.approx(day(10)["y"])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda law: eq.plot.fit(LINE, law), "must be an Equation"),
        (lambda law: eq.plot.fit(eq.System([law]), LINE), r"system\['T'\]"),
        (lambda law: eq.plot.fit(law, LINE, "X"), "Did you mean 'x'"),
        (lambda law: eq.plot.fit(law, LINE, span=3), "pair"),
        (lambda law: eq.plot.fit(law, LINE, span=("1 s", "2 s")), "dimensions"),
        (lambda law: eq.plot.residuals(law, {"x [s]": X, "T [K]": X}), "is in s"),
        (lambda law: eq.plot.stability(law), "eqdisc.stability"),
        (lambda law: eq.plot.accuracy(eq.equation("y = x")), "fitted"),
    ],
)
def test_bad_arguments(line, draw, message):
    with pytest.raises(eq.EqdiscError, match=message):
        draw(line)


def test_a_far_outlier_does_not_flatten_the_figure(ax):
    data = {"x": X, "y": np.where(X == 2, -999, X + NOISE)}
    eq.plot.fit(eq.fit(data, "y", ["x"]), data, residuals=True, ax=ax)
    for own in ax.figure.axes:
        assert own.get_ylim()[0] > -2
        assert series(own, "Outlier, off scale")[0].tolist() == [2]


def test_the_curve_reaches_the_top_of_a_narrow_peak(ax):
    law, x = eq.equation("y = exp(-(x - 661.7)**2*9)"), np.linspace(0, 1000, 4000)
    eq.plot.fit(law, {"x": x, "y": np.exp(-((x - 661.7) ** 2) * 9)}, log="none", ax=ax)
    assert series(ax, "Fit")[1].max() == pytest.approx(1, abs=0.01)
