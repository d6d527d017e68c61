# After the Torch MultiQueue benchmarks of Intel's compute-benchmarks.
title: Kernels on two queues
tags: [pytorch]
plot: {kind: bars, x: variant}
benchmarks:
  pattern:
    title: Two queues, then a kernel that depends on both
    params: &variants {variant: [small, medium, large]}
    sweep: &sweep {variant: [small]} # the variants differ only in size
  dependent:
    title: Submitting the dependent kernel
    clock: submit
    params: *variants
    quick: &quick {variant: [small]}
    sweep: *sweep
  single:
    title: One kernel on one queue
    params: *variants
    quick: *quick
    sweep: *sweep
  event:
    title: One queue waits for the other's event
    params: *variants
    quick: *quick
    sweep: *sweep
