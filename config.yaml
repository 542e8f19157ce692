# The default study. Override any key with `--configfile my.yaml`; docs/config.md lists them all.
# Mappings are merged into these defaults, and lists replace them.

datasets: [ml-100k] # built-in names, or keys of `sources`
models: [Pop, ItemKNN, EASE, NNCF, DMF, NeuMF, LightGCN, NGCF, SGL, DGCF] # or keys of `variants`
seeds: [1, 2, 3] # a seed fixes the split and the training
# k: [10] # list lengths to score

groups: [gender, age, [age, gender]] # any user column; a list is an intersection
bins:
  age: [20, 40, 60] # left-closed: <20, 20-39, 40-59, 60+

# Your own data, for `datasets`. `recaudit init FILE...` writes this for you.
# sources:
#   shop:
#     interactions: {path: events.csv, user: customer, item: sku}
#     users: {path: people.csv, user: customer}

# Models with other settings, RecBole's models, your own lists and remedies, for `models`:
# variants:
#   SGL-weak: {model: SGL, ssl_weight: 0.005}
#   ItemKNN-tuned: {model: ItemKNN, search: true}
#   BPR: {model: "recbole:BPR"}
#   production: {recommendations: {path: lists.parquet, user: customer, item: sku, rank: rank}}
#   calibrated: {rerank: {of: production, method: calibrate}}
