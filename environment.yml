# In the root of the clone: conda env create -f environment.yml && conda activate cuebook
name: cuebook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      # conda-forge has no numba for this Python, so the libraries come from PyPI.
      - --constraint constraints.txt
      - -e .[lab]
