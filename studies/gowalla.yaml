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
    epochs: 160
    patience: 15
    tuning: {trials: 12}
    search:
      n_layers: [3, 4]
      reg_weight: {low: 0.00005, high: 0.0002, log: true}
      learning_rate: {low: 0.025, high: 0.1, log: true}
      averaging: [0.9, 0.95, 0.97]
