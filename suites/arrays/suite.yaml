title: Array functions
tags: [kernel]
plot: {kind: bars}
benchmarks:
  order:
    title: Sort, quantile and dot product
    params: {function: [sort, quantile, dot], size: &sizes [100000, 1000000]}
    quick: {size: [100000]}
  random:
    title: Normal random numbers
    check: false # a seed promises the same numbers only within one release
    params: {dtype: [float32, bfloat16], function: [randn], size: *sizes}
    quick: {size: [100000]}
