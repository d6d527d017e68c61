# After the Flux suite of FluxMLBenchmarks, and a comparison of ArrayFire with Knet.
title: Small dense networks
aliases: [flux]
tags: [model]
plot: {kind: lines, x: batch, memory: true}
benchmarks:
  mlp:
    title: Two-layer perceptron, forward
    plot: {kind: bars}
    params: {dtype: [float16, float32, float64]}
    quick: {dtype: [float32]}
  predict:
    title: Five layers, forward
    params: &batches {batch: [10, 30, 100, 1000, 5000]}
    quick: {batch: [10, 100]}
    sweep: &sweep {batch: [30]}
  loss:
    title: Five layers, loss
    params: *batches
    quick: &large {batch: [100]}
    sweep: *sweep
  gradient:
    title: Five layers, gradient
    tags: [autograd]
    params: *batches
    quick: *large
    sweep: *sweep
