summary: >
  Kästner et al., table II: two to six pairs of a convolution and a 1×1 convolution, then 99 neurons, in batches
  of 25. The portfolio has the paper's five networks; the ranges searched after them are ours.
anchors:
  - &pair {pair: true, batch_norm: true, activation: relu, reduce: stride, stride: 1}
  - &dense {mlp: {width: 99, activation: relu, batch_norm: true, dropout: 0, repeat: 1}}
  - &first {cnn: {<<: *pair, kernel: 15, filters: 20, stride: 5}}
  - &wide_first {cnn: {<<: *pair, kernel: 30, filters: 20, stride: 5}}
  - &free {cnn: {<<: *pair, kernel: [5, 10, 20], filters: {low: 20, high: 300, log: true}, stride: [1, 2]}}
transforms: []
models:
  network: {batch_size: 25, blocks: [*first, *free, [none, *free], [none, *free], *dense]}
portfolio:
  - models:
      - network:
          batch_size: 25
          blocks: [{cnn: {<<: *pair, kernel: 15, filters: 30, stride: 5}}, {cnn: {<<: *pair, kernel: 10, filters: 60}}, *dense]
      - network:
          batch_size: 25
          blocks:
            - *first
            - cnn: {<<: *pair, kernel: 10, filters: 30}
            - cnn: {<<: *pair, kernel: 5, filters: 60, stride: 2}
            - *dense
      - network:
          batch_size: 25
          blocks:
            - *first
            - cnn: {<<: *pair, kernel: 10, filters: 30}
            - cnn: {<<: *pair, kernel: 10, filters: 60}
            - cnn: {<<: *pair, kernel: 5, filters: 300, stride: 2}
            - *dense
      - network:
          batch_size: 25
          blocks:
            - *wide_first
            - cnn: {<<: *pair, kernel: 20, filters: 30}
            - cnn: {<<: *pair, kernel: 20, filters: 80}
            - cnn: {<<: *pair, kernel: 10, filters: 200}
            - cnn: {<<: *pair, kernel: 5, filters: 400, stride: 2}
            - *dense
      - network:
          batch_size: 25
          blocks:
            - *wide_first
            - cnn: {<<: *pair, kernel: 20, filters: 30}
            - cnn: {<<: *pair, kernel: 10, filters: 60}
            - cnn: {<<: *pair, kernel: 5, filters: 180}
            - cnn: {<<: *pair, kernel: 1, filters: 300}
            - cnn: {<<: *pair, kernel: 3, filters: 500, stride: 2}
            - *dense
