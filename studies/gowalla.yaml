# Four models on the usual benchmark split of Gowalla. docs/paper.md says where the file comes
# from, and sets the results beside the BARS leaderboard's.

datasets: [gowalla]
models: [ItemKNN, LightGCN, EASE, GF-CF]
seeds: [1]
k: [20]
groups: [activity]

sources:
  gowalla:
    interactions: {path: data/raw/gowalla/events.parquet, part: part}

variants:
  EASE: {model: EASE, reg_weight: 80}
  LightGCN: # the best of five settings on validation rows, fixed before any was tested
    model: LightGCN
    n_layers: 4
    reg_weight: 0.01
    negatives: 1024
    learning_rate: 0.05
    averaging: 0.85
    patience: 15
