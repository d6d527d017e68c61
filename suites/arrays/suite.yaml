title: Array functions
tags: [kernel]
plot: {kind: lines, x: size}
benchmarks:
  creation:
    title: Creating a vector
    params:
      function: [array, zeros, ones, arange]
      size: &lengths [0, 100000, 200000, 300000, 400000]
    quick: {function: [arange], size: [100000]}
    sweep:
      - {function: [array], size: [10000]}
      - {function: [zeros, ones, arange], size: [200000]}
  stack:
    title: Stacking two ranges
    params: {function: [vstack, hstack, dstack], size: *lengths}
    quick: {function: [dstack], size: [100000]}
    sweep: {size: [50000]}
  square:
    title: Identity matrix
    params: {function: [eye, identity], size: [0, 10000, 20000, 30000, 40000]}
    quick: {function: [eye], size: [500]}
    sweep: {size: [500]}
  transfer:
    title: Copy from host to device
    plot: &by_shape {kind: lines, x: shape}
    params: {shape: [[0], [1, 1], [100, 100], [100, 100, 100], [100, 100, 100, 100]]}
    quick: {shape: [[100, 100, 100]]}
    sweep: {shape: [[20, 100, 100]]}
  triangular:
    title: Diagonal and triangles
    plot: *by_shape
    params: {function: [diag, triu, tril], shape: [[0], [1, 1], [100, 100], [200, 200]]}
    quick: {function: [triu], shape: [[200, 200]]}
    sweep:
      - {function: [triu, tril], shape: [[300, 300]]}
      - {function: [diag], shape: [[500], [200, 200]]} # makes a diagonal, and takes one
  temporaries:
    title: Expressions with a temporary
    params: {expression: [2a+b, a+b-2], size: [10000, 20000, 50000, 100000, 500000]}
    quick: {expression: [2a+b], size: [50000]}
    sweep: {size: [50000]}
  ufunc:
    title: Element-wise functions of a square
    params:
      function: [
        # Arithmetic
        add, subtract, multiply, divide, floor_divide, remainder, fmod, divmod, power, negative,
        absolute, sign, reciprocal, square, sqrt, cbrt, conj,
        # Floating point
        copysign, signbit, nextafter, frexp, modf, isfinite, isinf, isnan,
        # Comparison and logic
        equal, not_equal, less, less_equal, greater, greater_equal, maximum, minimum, fmax, fmin,
        logical_and, logical_or, logical_xor, logical_not,
        # Rounding
        floor, ceil, trunc, rint,
        # Exponential and logarithmic
        exp, exp2, expm1, log, log2, log10, log1p, logaddexp, logaddexp2,
        # Trigonometric
        sin, cos, tan, arcsin, arccos, arctan, arctan2, hypot, degrees, radians, deg2rad, rad2deg,
        # Hyperbolic
        sinh, cosh, tanh, arcsinh, arccosh, arctanh,
      ]
      dtype: [float32, float64]
      size: [100, 200, 300, 400, 500, 5000, 10000]
    quick: {function: [multiply, exp, log, sin, tanh, floor], dtype: [float32], size: [300]}
    sweep: {size: [300]}
  convolve:
    title: Convolution of two vectors
    params: {method: [direct, fft], size: [100, 200, 5000, 10000, 100000]}
    quick: {method: [fft], size: [10000]}
    sweep:
      - {method: [direct], size: [500]}
      - {method: [fft], size: [10000]}
  sum:
    title: Sum over axes
    plot: {kind: bars}
    params:
      - &cube
        shape: [[400, 400, 400]]
        axes: [[0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]]
        method: [plain, cub, cutensor]
      - &reversed
        shape: [[200, 400, 300]]
        axes: [[0, 1], [1, 2], [0, 1, 2]]
        dtype: [float64, complex128]
        reverse: [true]
    quick: {shape: [[100, 100, 100]], axes: [[0, 2]], method: [plain]}
    sweep:
      - {<<: *cube, shape: [[80, 80, 80]]}
      - {<<: *reversed, shape: [[40, 80, 60]]}
  raw:
    title: Hand-written addition kernel
    devices: [cuda]
    params: {size: [10, 100, 1000, 10000, 20000]}
    quick: []
    sweep: {size: [20000]}
  order:
    title: Sort, quantile and dot product
    params: {function: [sort, quantile, dot], size: &sizes [100000, 1000000]}
    quick: {function: [quantile], size: [100000]}
    sweep:
      - {function: [sort, quantile], size: [10000]}
      - {function: [dot], size: [200000]}
  random:
    title: Normal random numbers
    check: false # a seed promises the same numbers only within one release
    params: {dtype: [float32, bfloat16], function: [randn], size: *sizes}
    quick: {dtype: [bfloat16], size: [100000]}
    sweep: {size: [50000]}
