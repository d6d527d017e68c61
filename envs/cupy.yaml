marks: [cupy, cupy-cuda12x, cupy-cuda13x]
devices: [cuda]
dependencies:
  - python>=3.9
  - cupy
  - numpy
