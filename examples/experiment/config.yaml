datasets: [feed]
groups: [plan, country]
release: {baseline: v1, candidate: v2, tolerance: 0.05}

sources:
  feed:
    users: {path: people.csv}
    outcomes:
      path: trial/
      time: at
      arm: variant
      measures: [click]
      before: {click: click_last_month}
      context: [surface]
