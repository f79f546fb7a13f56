summary: Only what is linear in the raw spectrum, so that the blend can be exported as one coefficient per channel.
models: [pls, ridge, pcr, reweighted, intervals]
transforms: [[none, detrend], [none, savgol], [none, cut], [none, autoscale]]
portfolio:
  - views: [[], [savgol], [{savgol: {derivative: 2, window: 0.04}}], [savgol, autoscale]]
    models: [pls, ridge, reweighted]
