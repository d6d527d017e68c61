marks: [dpctl]
devices: [cpu, xpu]
dependencies:
  - python>=3.9
  - pip:dpctl
  - pip:intel-opencl-rt
