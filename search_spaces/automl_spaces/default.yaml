summary: Every installed model, blended.
anchors:
  - &d1 {savgol: {window: 0.015, derivative: 1}}
  - &d1wide {savgol: {window: 0.04, derivative: 1}}
  - &d2 {savgol: {window: 0.025, derivative: 2}}
  - &d2wide {savgol: {window: 0.07, derivative: 2}}
  - &plain {kernel: {whiten: 0.0}}
  - &whitened {kernel: {whiten: 0.5, components: 50}}
  - &on_pls {kernel: {inputs: pls, components: 20, whiten: 0.5}}
models:
  gp:
    transforms: [[none, snv, emsc, root], [layers, savgol, none]]
  "*":
portfolio:
  - views: [[], [snv, *d1], [*d2], [*d1, autoscale], [*d2, snv]]
    models: [pls, ridge, *whitened]
  - views: [[layers], [snv, layers]]
    models: [gp]
  - views: [[], [*d1], [snv, *d1]]
    models: [reweighted]
  - views: [[snv], [*d1wide, snv], [snv, *d2wide, autoscale], [emsc], [autoscale]]
    models: [pls, ridge, *plain, *on_pls]
  - views: [[snv], [*d1]]
    models: [{gp: {inputs: pca, bands: 20}}, local]
  - views: [[*d1]]
    models: [residual, svm, pcr]
  - task: classification
    views: [[], [snv, *d1]]
    models: [trees]
