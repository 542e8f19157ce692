models: [v1, v2]
variants:
  v2: {recommendations: {path: v2.parquet, user: customer, item: items}}
release: {baseline: v1, candidate: v2, tolerance: 0.05}
