summary: "Gjelsvik and Tøndel: PLS in each of two to ten clusters."
transforms: []
blend: false
models: {cluster: {local: pls, weighted: false}}
portfolio:
  - models: {cluster: {clusters: [2, 3, 4, 5, 6, 7, 8, 9, 10]}}
