"""The defaults beside a standardised logistic regression, over five splits. Usage: tables.py TABLE...

Each table's label is its last column. Both see the same columns: categories one-hot, and medians for gaps.
"""

import logging
import sys
from pathlib import Path

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hyperloom.files import read_training
from hyperloom.model import train


def compare(path: Path) -> tuple[float, float]:
    dataset, _ = read_training(path)
    categories = [place for place, column in enumerate(dataset.schema.columns) if column.categories]
    one_hot = ("categories", OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories)
    columns = ColumnTransformer([one_hot], remainder=SimpleImputer(strategy="median"))
    regression = make_pipeline(columns, StandardScaler(), LogisticRegression(max_iter=2000))
    scores = []
    for kept, held in ShuffleSplit(5, test_size=0.3, random_state=0).split(dataset.labels):
        fitted, test = dataset[kept], dataset[held]
        theirs = regression.fit(fitted.data, fitted.labels).score(test.data, test.labels)
        scores.append((train(fitted, test).score.accuracy, theirs))
    ours, theirs = 100 * np.mean(scores, axis=0)
    return ours, theirs


if __name__ == "__main__":
    logging.disable()
    print("| Table | Hyperloom, % | Logistic regression, % | Difference |\n|---|---|---|---|")
    for table in map(Path, sys.argv[1:]):
        ours, theirs = compare(table)
        print(f"| {table.stem} | {ours:.1f} | {theirs:.1f} | {ours - theirs:+.1f} |", flush=True)
