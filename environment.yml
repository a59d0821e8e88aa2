# conda env create -f environment.yml && conda activate advgeo && advgeo book
name: advgeo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      # conda-forge has no PyTorch for Python 3.15, so the libraries come from PyPI.
      - --editable .[test]
