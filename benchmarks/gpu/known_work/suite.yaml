title: Work whose time is known
benchmarks:
  launches: &planted
    params: {extra: [0, 10, 25]}
    check: false
  products: *planted
  elementwise: *planted
  reductions: *planted
  scans: *planted
  clocks:
    params:
      - {count: [1, 4], aside: [false]}
      - {count: [1], aside: [true]}
