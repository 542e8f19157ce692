# Four models on the usual benchmark split of Gowalla. docs/published.md says where the file comes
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
  ItemKNN: {model: ItemKNN, search: true}
  EASE: {model: EASE, reg_weight: 80}
  LightGCN:
    model: LightGCN
    patience: 15
    tuning: {trials: 16}
    search:
      n_layers: [2, 3, 4]
      reg_weight: {low: 0.00003, high: 0.001, log: true}
      learning_rate: {low: 0.01, high: 0.1, log: true}
      averaging: [0.8, 0.9, 0.95]
