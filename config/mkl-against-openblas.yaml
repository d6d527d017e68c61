# Does it matter which BLAS torch was built with?
sets:
  - name: MKL
    packages: ["pytorch=2.13.0=cpu_mkl*", "libblas=3.*=*mkl"]
  - name: OpenBLAS
    packages: ["pytorch=2.13.0=cpu_generic*", "libblas=3.*=*openblas"]
packages: [python@3.12]
suites: [training, nn, models]
enable: training(mm,linear,backward);nn(gemm,attention);models
devices: [cpu]
