import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import auditkit
from auditkit.explainers.lime import LIME, audit_cloud
from auditkit.explainers.similarity import gower
from tests.helpers import check, normal, study_of


def test_gower_by_hand():
    table = study_of(
        lambda d: d.n, pd.DataFrame({"n": [0, 1, 30], "m": [np.nan, np.nan, 2], "c": list("aba")})
    ).sample.table
    distances = gower(table.values[0], table.values, table.columns, np.array([4.0, 1, 0]))
    np.testing.assert_allclose(distances, [0, (0.25 + 0 + 1) / 3, (1 + 1 + 0) / 3], rtol=1e-6)


def test_a_linear_model_is_recovered_with_categories_and_missing_values():
    X = normal(600, 3).assign(job=np.tile(["fixed", "none"], 300), bureau=np.tile([np.nan, 1, 2], 200))

    def model(d):
        return 2 * d.x1 - 30 * d.x2 + 4 * (d.job == "fixed") + 3 * d.bureau.isna()

    found = auditkit.lime(model, X[:1], X, width=0.6)
    assert found.slopes.iloc[0].to_dict() == pytest.approx({"x1": 2, "x2": -30, "x3": 0, "job": 4, "bureau": 3})
    assert (found.predictions[0], found.fidelity[0]) == pytest.approx((model(X)[0], 1))


def test_slopes_are_local_and_a_row_gets_the_same_answer_in_any_company():
    X, rows = normal(3000, 2), pd.DataFrame({"x1": [-1.0, 1.0], "x2": [0.0, 0.0]})
    slopes = auditkit.lime(lambda d: d.x1**2, rows, X, features=1, width=0.1).slopes
    np.testing.assert_allclose(slopes, [[-2, 0], [2, 0]], atol=0.3)
    assert auditkit.lime(lambda d: d.x1**2, rows[1:], X, features=1, width=0.1).slopes.equals(slopes[1:])


def test_neighbours_keep_the_datas_dependence_and_types():
    X = normal(500, 1).assign(twin=lambda d: 2 * d.x1, count=np.arange(500) % 7, flag=np.arange(500) % 2 * 0.5)
    cloud = audit_cloud(study_of(lambda d: d.x1, X), 0).space.table.frame()
    np.testing.assert_allclose(cloud.twin, 2 * cloud.x1)
    assert (set(cloud["count"]), set(cloud.flag)) == (set(range(7)), {0, 0.5})
    assert cloud.x1.nunique() > 4000


@pytest.mark.parametrize("name", ["lime_fidelity", "lime_stability"])
def test_checks_are_quiet_on_a_smooth_model_and_fire_on_a_jagged_one(name):
    X = normal(500, 8)
    smooth = study_of(lambda d: np.tanh(d.x1 + 0.5 * d.x2), X)
    assert check(name, smooth)[0][0].status == "pass"
    assert [(f.feature, f.rising) for f in LIME.summarise(smooth).features[:2]] == [("x1", 1), ("x2", 1)]
    assert check(name, study_of(lambda d: np.sin(30 * d.sum(axis=1)), X))[0][0].status == "warn"


def test_the_first_boston_house(public_data):
    houses = pd.read_csv(public_data / "boston_housing.csv")
    X = houses.drop(columns="medv")
    forest = RandomForestRegressor(60, max_features=1 / 3, random_state=0).fit(X, houses.medv)  # As R grows them.
    slopes = auditkit.lime(forest, X[:1], X, features=2).slopes.iloc[0]
    assert np.sign(slopes[slopes != 0]).to_dict() == {"rm": 1, "lstat": -1}
