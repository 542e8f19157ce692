# MovieLens 1M on the temporal split of Boratto, Fenu, Marras and Medda (ECIR 2022), who train the
# final model on the validation rows too. docs/paper.md has the results.

datasets: [boratto]
models: [Pop, ItemKNN]
seeds: [1]
groups: [gender]
evaluation: {refit: true}

sources:
  boratto:
    base: ml-1m
    interactions: {path: data/raw/ml-1m/temporal-70-10-20.parquet, user: user, item: item, part: part}

variants:
  ItemKNN: {model: ItemKNN, search: true}
