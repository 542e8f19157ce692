# Every remedy on MovieLens 1M. docs/mitigation.md has the results.

datasets: [ml-1m]
models: [EASE, ItemKNN, LightGCN, calibrate, popularity, best-per-group,
         resample, worst-group, adversarial, edge-drop]
groups: [gender, taste]
representation: {model: EASE, group: gender}

variants:
  calibrate:
    rerank: {of: EASE, method: calibrate, strength: [0.4, 0.45, 0.5, 0.55, 0.6]}
  popularity:
    rerank: {of: EASE, method: popularity, strength: 0.6}
  best-per-group:
    rerank: {of: [EASE, ItemKNN, LightGCN], method: best_per_group, group: gender}
  resample:
    model: LightGCN
    mitigation: {method: resample, group: gender, strength: [0.5, 1]}
  worst-group:
    model: LightGCN
    mitigation: {method: worst_group, group: gender, strength: [2, 8]}
  adversarial:
    model: LightGCN
    mitigation: {method: adversarial, group: gender, strength: [0.1, 1]}
  edge-drop:
    model: LightGCN
    mitigation: {method: edge_drop, group: gender, strength: [0.5, 1]}
