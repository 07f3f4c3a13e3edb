"""Boosted trees fitted by scikit-learn, as the arrays that ragmeter evaluates."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from ragmeter.scoring.faithfulness.combiner import Floats, Forest
from ragmeter.scoring.faithfulness.features import FEATURES

DEPTH = 4


def fit_forest(
    rows: Floats, labels: Floats, weights: Floats, names: list[str], trees: int = 200
) -> Forest:
    """Fits on the columns `names`, each held to the direction that FEATURES gives it."""
    columns = [list(FEATURES).index(name) for name in names]
    rows = rows.astype(np.float32)
    model = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=10 / trees,
        max_depth=DEPTH,
        min_samples_leaf=20,
        l2_regularization=5.0,
        max_features=0.3,
        max_bins=63,
        monotonic_cst=[FEATURES[name] for name in names],
        early_stopping=False,
        random_state=0,
    ).fit(rows[:, columns], labels, sample_weight=weights)
    splits = 2**DEPTH - 1
    forest = Forest(
        np.zeros((trees, splits), np.int16),
        np.full((trees, splits), np.inf, np.float32),
        np.zeros((trees, splits + 1), np.float32),
    )
    for tree, (predictor,) in enumerate(model._predictors):
        pending = [(0, 0)]
        while pending:
            source, place = pending.pop()
            node = predictor.nodes[source]
            if place >= splits:
                forest.leaves[tree, place - splits] = node["value"]
            elif node["is_leaf"]:
                # An infinite threshold sends every row on to the left.
                pending.append((source, 2 * place + 1))
            else:
                forest.features[tree, place] = columns[node["feature_idx"]]
                forest.thresholds[tree, place] = node["num_threshold"]
                pending += [(node["left"], 2 * place + 1), (node["right"], 2 * place + 2)]
    forest.leaves[0] += model._baseline_prediction.item()
    sample = rows[:: max(len(rows) // 500, 1)]
    expected = model.predict_proba(sample[:, columns])[:, 1]
    np.testing.assert_allclose(forest.risks(sample), expected, atol=0.02)
    return forest
