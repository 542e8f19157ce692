"""How the findings divide `audit.alpha`, so that it holds over all that they claim."""

ACCURACY = 0.6  # one test: no accuracy metric has a verdict unless item NDCG has
MODELS_DIFFER = 0.15
SEGMENTS = 0.15
OTHER_METRICS = 0.1  # shared equally
