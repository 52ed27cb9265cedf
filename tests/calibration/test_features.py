import numpy as np
import pytest
from helpers import make_comparability

from ngramdb.calibration.features import compute_calibration_features
from ngramdb.models.base import Scores


@pytest.mark.parametrize("non_cohort_score", [-2, -50])
def test_z_scores_and_margins_are_relative_to_cohort(non_cohort_score):
    scores = Scores(
        np.array([[5.0, 1, -1, non_cohort_score]]), cohort_weights=np.array([[1, 1, 1, 0]])
    )
    features = compute_calibration_features(
        scores,
        make_comparability(1, 4),
        word_counts=np.array([100]),
        text_counts=np.array([1]),
        author_character_counts=np.full(4, 1000),
    )
    assert np.sinh(features["score_z_score"][0, :3]) == pytest.approx([5, 1, -1])
    assert np.sinh(features["score_margin"][0, :3]) == pytest.approx([4, -4, -6])
