# Which array library is fastest, and at what? Without a GPU, CuPy's cases are skipped.
sets:
  - name: NumPy
    packages: [numpy]
  - name: torch
    packages: [torch]
  - name: JAX
    packages: [jax]
  - name: CuPy
    packages: [cupy]
packages: [python@3.12]
suites: [arrays]
