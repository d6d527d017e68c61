marks: [pyopencl]
devices: [cpu, cuda, xpu]
dependencies:
  - python>=3.9
  - pyopencl
  - pocl
  - numpy
