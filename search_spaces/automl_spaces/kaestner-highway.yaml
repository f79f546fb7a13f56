summary: >
  Kästner et al.: two piles of 24 to 35 highway layers, 500 or 100 wide and then 20 or 50, in batches of 25.
  The range of learning rates is ours.
transforms: []
models:
  network:
    batch_size: 25
    blocks:
      - highway: {width: [100, 500], repeat: [30, 24, 35], activation: relu}
      - highway: {width: [50, 20], repeat: [30, 24, 35], activation: relu}
