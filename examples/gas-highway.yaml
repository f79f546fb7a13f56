summary: One of four block families to compare at an equal budget, here a highway network.
transforms: [autoscale]
blend: false
models:
  network: &family {blocks: [highway], batch_size: 64}
portfolio:
  - views: [[autoscale]]
    models: {network: *family}
