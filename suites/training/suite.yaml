# After the workloads of benchtorch, which compared R torch with Python torch every day.
title: Training steps
tags: [pytorch]
plot: {kind: relative, x: batch}
benchmarks:
  mm:
    title: Matrix product
    tags: [kernel]
    params: {batch: &batches [32, 256, 512, 1024, 2048], form: [function, method]}
    quick: {batch: &quick [32, 128], form: [function]}
    sweep: &sweep {batch: [32]}
  linear:
    title: Linear layer, forward
    tags: [kernel]
    params: {batch: *batches}
    quick: {batch: *quick}
    sweep: *sweep
  backward:
    title: Product and backward pass
    tags: [autograd]
    params: {batch: *batches}
    quick: {batch: *quick}
    sweep: *sweep
  optim:
    title: Backward pass and SGD step
    tags: [autograd]
    params: {batch: *batches}
    quick: {batch: [32]}
    sweep: *sweep
  dataloader:
    title: One batch from a DataLoader
    tags: [data]
    params: {batch: *batches, vectorized: [false, true]}
    quick: {batch: [32]}
    sweep: *sweep
  images:
    title: One batch of JPEGs
    tags: [data]
    params: {batch: *batches}
    quick: {batch: [2]}
    sweep: {batch: [1]}
  mnist:
    title: MNIST training step
    tags: [data, autograd]
    params: {batch: *batches, vectorized: [false, true]}
    quick: {batch: [8], vectorized: [true]}
    sweep: {batch: [2]}
