"""scikit-learn and SciPy, computing in ndx through the Array API standard.

SciPy reads SCIPY_ARRAY_API as it is imported, and then refuses inputs that other tests give it. So unless the
variable is set, one test runs the rest of this file in a process where it is.
"""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

import ndx
from tests.support import assert_same, sample

ESTIMATORS = [
    ("decomposition.PCA", {"n_components": 2, "svd_solver": "full"}),
    ("decomposition.PCA", {"n_components": 2, "svd_solver": "covariance_eigh"}),
    ("discriminant_analysis.LinearDiscriminantAnalysis", {}),
    ("kernel_approximation.Nystroem", {"n_components": 10}),
    ("linear_model.LogisticRegression", {}),
    ("linear_model.PoissonRegressor", {}),
    ("linear_model.Ridge", {"solver": "svd"}),
    ("linear_model.RidgeCV", {}),
    ("mixture.GaussianMixture", {"init_params": "random", "reg_covar": 0.1}),
    ("naive_bayes.GaussianNB", {}),
    ("preprocessing.MinMaxScaler", {}),
    ("preprocessing.Normalizer", {}),
    ("preprocessing.PolynomialFeatures", {}),
    ("preprocessing.StandardScaler", {}),
]
# Each is given the function, a matrix, and a label for each of its rows.
SKLEARN = {
    "metrics.confusion_matrix": lambda f, m, labels: f(labels, m[:, 1] > 0),
    "metrics.pairwise.rbf_kernel": lambda f, m, labels: f(m, m[:5]),
    "metrics.r2_score": lambda f, m, labels: f(m, m * 0.9, multioutput="raw_values"),
    "model_selection.train_test_split": lambda f, m, labels: f(m, labels, random_state=0)[1],
}
# Each is given the function and a matrix.
SCIPY = {
    "cluster.vq.whiten": lambda f, m: f(m),
    "fft.dct": lambda f, m: f(m),
    "fft.rfft": lambda f, m: f(m, axis=0),
    "integrate.trapezoid": lambda f, m: f(m, dx=0.5),
    "ndimage.gaussian_filter": lambda f, m: f(m, 1.5),
    "signal.fftconvolve": lambda f, m: f(m, m[:3, :2]),
    "spatial.transform.Rotation": lambda f, m: f.from_quat(m).as_matrix(),
    "special.erf": lambda f, m: f(m),
    "special.logsumexp": lambda f, m: f(m, axis=1),
    "special.softmax": lambda f, m: f(m, axis=1),
    "stats.pearsonr": lambda f, m: f(m, m * m).pvalue,
    "stats.skew": lambda f, m: f(m),
    "stats.ttest_ind": lambda f, m: f(m[:20], m[20:]).statistic,
    "stats.zscore": lambda f, m: f(m),
}


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


class TestWithDispatch:
    __test__ = os.environ.get("SCIPY_ARRAY_API") == "1"

    @pytest.fixture
    def sklearn(self):
        sklearn = pytest.importorskip("sklearn", "1.9")
        with sklearn.config_context(array_api_dispatch=True):
            yield

    @pytest.mark.parametrize("dtype", ["float32", "float64"])
    @pytest.mark.parametrize(("name", "options"), ESTIMATORS)
    def test_estimators_pass_scikit_learns_own_check(self, name, options, dtype):
        pytest.importorskip("sklearn", "1.9")
        check = find("sklearn.utils.estimator_checks.check_array_api_input")
        check(name, find(f"sklearn.{name}")(**options), "ndx", dtype_name=dtype, check_values=True)

    @pytest.mark.parametrize("name", SKLEARN)
    def test_scikit_learn_functions(self, sklearn, name):
        a, function = sample((40, 4)), find(f"sklearn.{name}")
        got, want = (SKLEARN[name](function, m, m[:, 0] > 0) for m in (ndx.array(a), a))
        assert_same(got, want, rtol=1e-10)

    def test_a_pipeline_learns_the_digits(self, sklearn):
        images, labels = find("sklearn.datasets.load_digits")(return_X_y=True)
        model = find("sklearn.pipeline.make_pipeline")(
            find("sklearn.preprocessing.StandardScaler")(),
            find("sklearn.decomposition.PCA")(30, svd_solver="full"),
            find("sklearn.discriminant_analysis.LinearDiscriminantAnalysis")(),
        )
        x, y = ndx.array(images), ndx.array(labels)
        score = find("sklearn.model_selection.cross_val_score")
        np.testing.assert_allclose(score(model, x, y, cv=3), score(model, images, labels, cv=3))
        assert_same(model.fit(x, y).predict(x), model.fit(images, labels).predict(images))

    @pytest.mark.parametrize("name", SCIPY)
    def test_scipy_functions(self, name):
        if name == "spatial.transform.Rotation":
            pytest.importorskip("scipy", "1.17")
        a, function = sample((40, 4)), find(f"scipy.{name}")
        assert_same(SCIPY[name](function, ndx.array(a)), SCIPY[name](function, a), rtol=1e-9, atol=1e-12)


if not TestWithDispatch.__test__:

    def test_with_dispatch_switched_on():
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        environment = {**os.environ, "SCIPY_ARRAY_API": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
