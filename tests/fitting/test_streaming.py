import numpy as np
import pandas as pd
import pytest

import eqdisc as eq

dask = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def frame():
    generator = np.random.default_rng(0)
    x, v, noise = generator.uniform(-1, 2, (3, 30_000))
    y = 3 * x * v - x**3 + 0.1 * (noise - 0.5)
    y[:7000] = np.nan
    growing = 2 * x * generator.normal(1, 0.05, 30_000)
    return pd.DataFrame(
        {"x [cm]": x, "v [s]": v, "y [N]": y, "z [N]": growing, "dy [N]": 0.1 + x**2}
    )


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y", {}),
        ("z", {}),
        ("y", {"sigma": "dy", "constraints": ["coef(y, x**3) = -1"]}),
        ("y", {"solver": eq.Lasso(1.0)}),
    ],
)
def test_a_dask_cluster_gives_the_in_memory_answer(client, frame, target, options):
    library = [*eq.polynomial(["x", "v"], 3), "sqrt(x)"]
    expected = eq.fit(frame, target, library, **options)
    law = eq.fit(dask.from_pandas(frame, npartitions=5), target, library, **options)
    assert law.terms == expected.terms
    assert law.values == pytest.approx(dict(expected.values), rel=1e-9)
    np.testing.assert_allclose(law.covariance, expected.covariance, rtol=1e-6, atol=1e-20)
    assert law.metrics.mae.magnitude == pytest.approx(expected.metrics.mae.magnitude)
    assert (law.ranges, law.details.dropped) == (expected.ranges, expected.details.dropped)
    assert list(law.details.excluded) == ["sqrt(x)"]


def test_a_penalty_is_cross_validated_across_partitions(client, frame):
    parts = dask.from_pandas(frame, npartitions=5)
    law = eq.fit(parts, "y", eq.polynomial(["x", "v"], 3), eq.Lasso(refit=True))
    assert law.coefficients["x*v"].magnitude == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"sigma": np.ones(30_000)}])
def test_an_option_that_needs_all_rows_says_so(frame, options):
    with pytest.raises(eq.EqdiscError, match="all rows in memory"):
        eq.fit(dask.from_pandas(frame, npartitions=5), "y", ["x"], **options)
