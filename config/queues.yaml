# What does it cost to submit work to two queues, and to make one wait for the other?
sets:
  - name: OpenCL
    packages: [python@3.12, pyopencl]
  - name: SYCL
    packages: [python@3.11, pip:dpctl@0.22.1]
  # torch has streams only on a GPU.
  # - name: torch
  #   packages: [torch]
suites: [queues]
