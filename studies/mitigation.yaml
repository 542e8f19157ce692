# Four ways to close LightGCN's gender gap on MovieLens 1M. docs/mitigation.md has the results.

datasets: [ml-1m]
models: [LightGCN, resample, worst-group, adversarial, edge-drop]
seeds: [1]
groups: [gender]

variants:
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
