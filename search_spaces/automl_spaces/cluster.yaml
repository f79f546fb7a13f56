summary: A local model for each cluster of PLS scores.
models:
  cluster:
    transforms: [[none, snv, emsc], [none, savgol], [none, autoscale]]
portfolio:
  - models: {cluster: {clusters: [2, 3, 4, 6, 10]}}
  - models: {cluster: {clusters: [2, 3, 4], local: [gp, kernel]}}
  - views: [[snv, savgol]]
    models: {cluster: {clusters: [2, 3], local: [pls, kernel], weighted: true}}
  - models: {cluster: {clusters: 3, local: [svm, network]}}
