# The study of Chizari, Tajfar and Moreno-García (WEBIST 2024) under their protocol, as their
# repository gives it. docs/paper.md says what differs, and what comes out.

datasets: [ml-100k, lastfm-100k, book-100k]
models: [ItemKNN, NNCF, DMF, NeuMF, LightGCN, NGCF, SGL, DGCF]
seeds: [2022]
k: [10, 5, 15]

sources: # their samples look drawn by row
  lastfm-100k: {sample: {by: row}}
  book-100k: {sample: {by: row}}

evaluation: {negatives: 100} # RecBole's uni100

training: # RecBole's defaults, in place of ours
  epochs: 1000
  min_epochs: 0
  patience: 11 # RecBole's `stopping_step: 10` stops at the eleventh worse epoch
  batch_size: 2048
  learning_rate: 0.001
  averaging: 0

variants:
  ItemKNN: {model: ItemKNN, shrink: 0}
  NNCF: {model: NNCF, num_conv_kernel: 128, mlp_hidden_size: [128, 64, 32, 16]}
  LightGCN: {model: LightGCN, reg_weight: 0.00001, require_pow: false}
  SGL: {model: SGL, ssl_weight: 0.05}
  DGCF: {model: DGCF, cor_sample_limit: 2048}
