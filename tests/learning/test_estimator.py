import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator
from small_models import texts

from hyperloom.model import HDCClassifier

X, Y = load_digits(return_X_y=True)
CHECKS = [
    pair
    for estimator in (HDCClassifier(dim=128, epochs=10), HDCClassifier("record", dim=512, epochs=30))
    for pair in estimator_checks_generator(estimator)
    if "array_api" not in pair[1].func.__name__  # it needs SciPy to be started in another mode
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS])
def test_scikit_learns_own_check(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_prefers_more_dimensions():
    pipeline = make_pipeline(PCA(20), HDCClassifier("projection", epochs=20))
    search = GridSearchCV(pipeline, {"hdcclassifier__dim": [8, 512]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"hdcclassifier__dim": 512}
    assert search.best_score_ > 0.85


def test_partial_fit_improves_batch_by_batch_and_learns_classes_that_come_late():
    estimator, early = HDCClassifier("projection", dim=1024), Y[:100] < 8
    first = estimator.partial_fit(X[:100][early], Y[:100][early], classes=range(10)).score(X[1400:], Y[1400:])
    for start in range(100, 1400, 100):
        estimator.partial_fit(X[start : start + 100], Y[start : start + 100])
    assert first < 0.8
    assert estimator.score(X[1400:], Y[1400:]) > 0.87
    assert estimator.model_.predict(X) == estimator.predict(X).tolist()


def test_texts_can_be_cross_validated():
    data = texts(60)
    assert (
        np.mean(cross_val_score(HDCClassifier("ngram", dim=512, n=2, epochs=10), data.data, data.labels, cv=3)) > 0.95
    )
