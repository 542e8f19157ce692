# The default models on data that differ in size and density. docs/models.md has the results, and
# says where the files come from.

datasets: [ml-1m, gowalla, kuairand]
seeds: [1]
groups: [activity]

sources:
  gowalla:
    interactions: {path: data/raw/gowalla/events.parquet, part: part}
  kuairand:
    interactions: {path: data/raw/kuairand/impressions.parquet, item: video_id, rating: is_click}
