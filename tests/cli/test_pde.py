from pathlib import Path

import numpy as np
import pandas as pd

import eqdisc as eq

T, X = np.meshgrid(np.linspace(0, 1, 30), np.arange(32) * np.pi / 16, indexing="ij")
U = sum(np.exp(-0.3 * k**2 * T) * np.sin(k * X + k**2) for k in (1, 2, 3))


def test_arrays_and_a_long_table(run):
    np.savez("heat.npz", t=T[:, 0], x=X[0], u=U)
    printed = run("pde heat.npz --units t=s,x=m --digits 2 --save heat.json").stdout
    assert printed.startswith("∂u/∂t = (0.3") and "m²/s)*u_xx\n" in printed
    assert isinstance(eq.load("heat.json"), eq.FieldSystem)
    table = {"time [s]": T.ravel(), "depth [m]": X.ravel().round(3), "u [K]": U.ravel()}
    pd.DataFrame(table).to_csv("heat.csv", index=False)
    latex = run("pde heat.csv --time time --space depth --format latex").stdout
    assert r"\frac{\partial^{2} u}{\partial {\mathrm{depth}}^{2}}" in latex


def test_files_that_cannot_be_read(refusal):
    assert "No such file" in refusal("pde absent.npz")
    Path("text.npz").write_text("t,x,u\n")
    assert "no .npz file of numbers" in refusal("pde text.npz")
