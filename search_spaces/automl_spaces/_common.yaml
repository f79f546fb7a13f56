# What every search space gets unless it says otherwise.
baseline: pls
blend: true
transforms:
  - [none, snv, msc, emsc, detrend, baseline, root]
  - [none, savgol]
  - [none, cut]
  - [none, autoscale]
blocks:
  each: "*"
  depth: {low: 1, high: 4}
