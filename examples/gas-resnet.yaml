summary: One of four block families to compare at an equal budget, here a ResNet.
transforms: [autoscale]
blend: false
models:
  network: &family {blocks: [{cnn: {pair: true}}, resnet, {mlp: {repeat: 1}}], batch_size: 64}
portfolio:
  - views: [[autoscale]]
    models: {network: *family}
