# After the NNlib suite of FluxMLBenchmarks. It writes shapes batch last; here they are batch first.
# `rank` is the number of spatial dimensions, each of length `side`, in a batch of one.
title: Neural-network kernels
aliases: [nnlib]
tags: [pytorch, kernel]
plot: {kind: bars} # no benchmark varies only in a size
benchmarks:
  activations:
    title: Activation functions
    params:
      function: [sigmoid, hardsigmoid, logsigmoid, hardtanh, relu, leaky_relu, relu6, rrelu, elu,
                 gelu, silu, selu, celu, softplus, softsign, mish, tanhshrink, softshrink, tanh]
      dtype: [float16, float32, float64]
      side: [1024]
    quick: {function: [gelu], dtype: [float32], side: [256]}
    sweep: {side: [384]}
  softmax:
    title: Softmax and log-softmax
    tags: [autograd]
    params:
      shape: [[1, 2048, 12288], [2, 4096, 4096], [2, 2048, 4096], [2, 2048, 2048],
              [4, 2048, 1024], [4, 1024, 768], [8, 784, 512], [8, 384, 128]]
      log: [false, true]
      part: &both [forward, backward]
      dtype: [float16, float32]
    quick: {shape: [[2, 384, 128]], log: [false], part: [forward], dtype: [float32]}
    sweep: {shape: [[2, 384, 128]]}
  conv:
    title: Convolution and its gradients
    tags: [autograd]
    params:
      - &conv
        rank: [3]
        side: [256]
        padding: [0]
        channels: [1]
        kind: [dense, depthwise]
        part: [forward, input_grad, filter_grad]
        dtype: [float32, float64]
      - {<<: *conv, rank: [2], side: [512, 256], padding: [2]}
      - {<<: *conv, rank: [1], side: [512, 256], padding: [0]}
      # As in ResNet's first stage. With one channel, dense and depthwise are the same work.
      - {<<: *conv, rank: [2], side: [56], padding: [1], channels: [64]}
    quick:
      - {rank: [2], side: [28], padding: [1], channels: [64], kind: [dense],
         part: [forward, filter_grad], dtype: [float32]}
    sweep:
      - {<<: *conv, rank: [3], side: [20], kind: [dense]}
      - {<<: *conv, rank: [2], side: [96], padding: [2], kind: [dense]}
      - {<<: *conv, rank: [1], side: [16384], kind: [dense]}
      - {<<: *conv, rank: [2], side: [14], padding: [1], channels: [64]}
  pooling:
    title: Max, mean and L2 pooling
    tags: [autograd]
    params:
      - &pooling
        rank: [3]
        side: [256]
        kernel: [4]
        stride: [4]
        kind: [max, mean, l2]
        part: *both
      - {<<: *pooling, rank: [3], side: [256], kernel: [2], stride: [1]}
      - {<<: *pooling, rank: [2], side: [512], kernel: [4], stride: [4, 2, 1]}
      - {<<: *pooling, rank: [2], side: [512], kernel: [2], stride: [4]}
      - {<<: *pooling, rank: [2], side: [256], kernel: [4], stride: [4]}
      - {<<: *pooling, rank: [2], side: [256], kernel: [2], stride: [2, 1]}
      - {<<: *pooling, rank: [1], side: [256, 512], kernel: [4], stride: [4, 2]}
      - {<<: *pooling, rank: [1], side: [256, 512], kernel: [2], stride: [4]}
    quick:
      - {rank: [2], side: [256], kernel: [2], stride: [2], kind: [max], part: [forward]}
    sweep:
      - {<<: *pooling, rank: [3], side: [48], kernel: [4], stride: [4]}
      - {<<: *pooling, rank: [3], side: [24], kernel: [2], stride: [1]}
      - {<<: *pooling, rank: [2], side: [192], kernel: [4, 2], stride: [4, 2]}
      - {<<: *pooling, rank: [2], side: [96], kernel: [4, 2], stride: [1]}
      - {<<: *pooling, rank: [1], side: [65536], kernel: [4], stride: [4, 2]}
      - {<<: *pooling, rank: [1], side: [131072], kernel: [2], stride: [4]}
  dropout:
    title: Dropout
    check: false # builds with and without MKL draw different masks from one seed
    params: {rank: [1, 2, 3], side: [128, 256, 512], inplace: [false, true], mask: [element, axis]}
    quick: {rank: [2], side: [256], inplace: [false], mask: [element]}
    sweep:
      - {rank: [1], side: [32768]}
      - {rank: [2], side: [320]}
      - {rank: [3], side: [48]}
  upsample:
    title: Linear and nearest-neighbour upsampling
    tags: [autograd]
    params:
      - &linear
        rank: [3]
        side: [64]
        scale: [8]
        align: [true]
        mode: [linear]
        part: *both
        dtype: [float16, float32]
      - {<<: *linear, rank: [3], side: [32], scale: [[1, 2, 1]], align: [false]}
      - {<<: *linear, rank: [2], side: [128], scale: [[2, 0.5]], align: [false]}
      - {<<: *linear, rank: [2], side: [64], scale: [4], align: [false]}
      - {<<: *linear, rank: [2], side: [32], scale: [2], align: [true]}
      - &nearest
        rank: [3]
        side: [64, 32]
        scale: [10]
        mode: [nearest]
        part: [forward]
        dtype: [float32]
      - {<<: *nearest, rank: [2], side: [128, 32]}
      - {<<: *nearest, rank: [1], side: [128, 64]}
    quick:
      - {rank: [2], side: [64], scale: [4], align: [false], mode: [linear], part: [forward],
         dtype: [float32]}
    sweep:
      - {<<: *linear, rank: [3], side: [4]}
      - {<<: *linear, rank: [3], side: [24], scale: [[1, 2, 1]], align: [false]}
      - {<<: *linear, rank: [2], side: [128], scale: [[2, 0.5]], align: [false]}
      - {<<: *linear, rank: [2], side: [48], scale: [4], align: [false]}
      - {<<: *linear, rank: [2], side: [96], scale: [2], align: [true]}
      - {<<: *nearest, rank: [3], side: [5]}
      - {<<: *nearest, rank: [2], side: [32]}
      - {<<: *nearest, rank: [1], side: [8192]}
  gemm:
    title: Scaled matrix product, in place
    params:
      - {m: [1024], n: [1024], k: [1024], alpha: [0.5], beta: [0], dtype: &wide [float32, float64]}
      - {m: [512], n: [512], k: [128], alpha: [0.5], beta: [1], dtype: *wide}
      - {m: [80], n: [40], k: [100], alpha: [1], beta: [0], dtype: *wide}
    quick:
      - {m: [512], n: [512], k: [128], alpha: [0.5], beta: [1], dtype: [float32]}
    sweep:
      - {m: [192], n: [192], k: [192], alpha: [0.5], beta: [0], dtype: *wide}
      - {m: [256], n: [256], k: [64], alpha: [0.5], beta: [1], dtype: *wide}
      - {m: [160], n: [80], k: [200], alpha: [1], beta: [0], dtype: *wide}
  attention:
    title: Dot-product attention
    params:
      - &attention
        q: [[8, 128, 16]]
        k: [[8, 512, 16]]
        v: [[8, 512, 32]]
        bias: [[128, 512]]
        heads: [4]
        part: [whole, scores]
        dtype: [float16, float32, float64]
      - &square
        <<: *attention
        q: [[16, 64, 64]]
        k: [[16, 64, 64]]
        v: [[16, 64, 64]]
        bias: [[64, 64]]
      - {<<: *attention, q: [[1, 6, 8]], k: [[1, 10, 8]], v: [[1, 10, 4]], bias: [null], heads: [1]}
    quick:
      - {<<: *square, part: [whole], dtype: [float32]}
    sweep:
      - {<<: *attention, q: [[2, 32, 16]], k: [[2, 128, 16]], v: [[2, 128, 32]], bias: [[32, 128]]}
      - {<<: *square, q: &two [[2, 64, 64]], k: *two, v: *two}
      - {<<: *attention, q: [[1, 96, 32]], k: [[1, 160, 32]], v: [[1, 160, 16]], bias: [null],
         heads: [1]}
