marks: [jax]
devices: [cpu, cuda]
dependencies:
  - python>=3.9
  - jax
  - jaxlib
  - numpy
builds:
  cpu: jaxlib=*=cpu*
  cuda: jaxlib=*=cuda*
