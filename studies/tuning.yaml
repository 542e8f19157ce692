# Each model with its defaults and searched, on two small, sparse datasets. docs/published.md has
# the results, and says which extracts they come from.

datasets: [lastfm-360k, book-crossing]
seeds: [1, 2]
groups: [age]
tuning: {trials: 16}
sources:
  book-crossing: {k_core: {user: 5, item: 3}}

models: [Pop, ItemKNN, EASE, NNCF, DMF, NeuMF, LightGCN, NGCF, SGL, DGCF,
         ItemKNN+, EASE+, NNCF+, DMF+, NeuMF+, LightGCN+, NGCF+, SGL+, DGCF+]
variants:
  ItemKNN+: {model: ItemKNN, search: true}
  EASE+: {model: EASE, search: true}
  NNCF+: {model: NNCF, search: true}
  DMF+: {model: DMF, search: true}
  NeuMF+: {model: NeuMF, search: true, tuning: {trials: 8}}
  LightGCN+: {model: LightGCN, search: true}
  NGCF+: {model: NGCF, search: true}
  SGL+: {model: SGL, search: true}
  DGCF+: {model: DGCF, search: true}
