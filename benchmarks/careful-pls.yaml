summary: The best PLS over six usual preprocessings.
models: [pls]
blend: false
portfolio:
  - models: pls
    views: [[], [snv], [savgol], [snv, savgol], [{savgol: {derivative: 2, window: 0.025}}], [msc]]
