# Invented data. From the repository's root:
#   snakemake --cores 2 --directory examples/own-lists --configfile examples/own-lists/config.yaml
datasets: [shop]
models: [production]
seeds: [1]
k: [3]
groups: [plan]
audit: {small_groups: show} # these few users are invented

sources:
  shop:
    interactions: {path: events.csv, user: customer, item: sku, part: part}

variants:
  production:
    recommendations: {path: lists.csv, user: customer, item: sku, rank: rank}
