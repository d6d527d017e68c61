# The workflow's own environment, for conda users. It holds no torch.
name: abreast
channels:
  - conda-forge
dependencies:
  - python==3.13.16
  - mamba==2.9.0
  - pip==26.2.1
  - pip:
      # This checkout, with Snakemake and all else that pyproject.toml pins.
      - --editable ..
