datasets: [feed]
groups: [plan, country, device]
period: week

sources:
  feed:
    users: {path: people.csv}
    outcomes: {path: weeks/, time: at, measures: [click], context: [surface]}
