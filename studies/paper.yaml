# The study of Chizari, Tajfar and Moreno-García (WEBIST 2024) under their protocol, as their
# repository gives it. docs/paper.md says what differs, and what comes out.

datasets: [ml-100k, lastfm-100k, book-100k]
models: [Pop, ItemKNN, NNCF, DMF, NeuMF, LightGCN, NGCF, SGL, DGCF]
seeds: [2022]
k: [10, 5, 15]

sources: # their samples look drawn by row
  lastfm-100k: {sample: {by: row}}
  book-100k: {sample: {by: row}}
  book-authors: # their own sample, from their repository; add it to `datasets`
    base: book-crossing
    interactions:
      path: data/raw/book-authors/BookRec-100K.inter
      user: "user_id:token"
      item: "item_id:token"

evaluation: {negatives: 100} # RecBole's uni100

training: # RecBole's defaults, in place of ours
  loss: original
  epochs: 1000
  validate_every: 1
  patience: 11 # RecBole's `stopping_step: 10` stops at the eleventh worse epoch
  batch_size: 2048
  learning_rate: 0.001
  averaging: 0

variants:
  ItemKNN: {model: ItemKNN, k: 100, shrink: 0, alpha: 0.5}
  NNCF:
    model: NNCF
    neigh_embedding_size: 32
    num_conv_kernel: 128
    mlp_hidden_size: [128, 64, 32, 16]
  DMF:
    model: DMF
    user_hidden_size_list: [64, 64]
    item_hidden_size_list: [64, 64]
    input_dropout: 0
  NeuMF: {model: NeuMF, mlp_embedding_size: 64, mlp_hidden_size: [128, 64], dropout_prob: 0.1}
  LightGCN: {model: LightGCN, n_layers: 2, reg_weight: 0.00001, require_pow: false}
  NGCF: {model: NGCF, hidden_size_list: [64, 64, 64], reg_weight: 0.00001}
  SGL: {model: SGL, n_layers: 3, ssl_weight: 0.05, ssl_sample: null, reg_weight: 0.00001}
  DGCF: {model: DGCF, reg_weight: 0.001, cor_sample_limit: 2048}
