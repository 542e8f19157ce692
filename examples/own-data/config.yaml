# Invented data. From the repository's root:
#   snakemake --cores 2 --directory examples/own-data --configfile examples/own-data/config.yaml
datasets: [shop]
models: [Pop, ItemKNN]
seeds: [1]
k: [5]
groups: [gender, age, plan, [age, plan]]
bins:
  age: [40]

sources:
  shop:
    interactions: {path: events.csv, user: customer, item: sku, rating: stars, time: bought}
    users: {path: people.csv, user: customer}
    min_rating: 3
    split: {method: temporal}
