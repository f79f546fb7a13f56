summary: Networks from every installed block.
models:
  network:
    transforms: [[none, snv, emsc, root], [none, savgol, layers], [autoscale, none]]
portfolio:
  - models:
      network:
        blocks: [{conv2d: {kernel: 5}}, {conv2d: {filters: 32}}, {mlp: {width: 128, activation: relu, dropout: 0.3}}]
        batch_size: 64
  - views: [[snv, savgol, autoscale], [autoscale]]
    models:
      - network: {blocks: [{mlp: {repeat: 2}}]}
      - network: {blocks: [cnn, mlp]}
  - views: [[snv, autoscale]]
    models:
      - network: {blocks: [mlp, {resnet: {repeat: 2}}]}
      - network: {blocks: [highway]}
      - network: {blocks: [rnn]}
