datasets: [films]
models: [v1]
seeds: [1]
groups: [gender, age, plan]
values:
  surface: {lists: [home], random: [explore]}

sources:
  films:
    interactions: {path: events/, user: customer, item: sku, time: at, via: surface}
    users: {path: people.csv, user: customer, birth_date: born}
    items: {path: catalogue.csv, item: sku, categories: genres, provider: studio}
    split: {method: cutoff, test_from: 2026-09-01}
    live: v1

variants:
  v1: {recommendations: {path: v1.parquet, user: customer, item: items}}
