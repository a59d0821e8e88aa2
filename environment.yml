# conda env create -f environment.yml && conda activate advgeo && advgeo book
name: advgeo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pytorch>=2.9
  - torchvision>=0.24
  - filelock
  - huggingface_hub
  - jinja2
  - numpy
  - pandas>=2.1
  - pillow>=10.1
  - platformdirs
  - pooch
  - pydantic>=2.7
  - safetensors
  - scipy>=1.15
  - tqdm
  - jupyter-book>=1.0.4,<2
  - ipykernel
  - jupytext
  - matplotlib-base
  - mlxtend
  - papermill
  - pylatexenc
  - scikit-image
  - scikit-learn
  - seaborn-base
  - timm
  - nbval
  - pytest
  - pip
  - pip:
      # The package itself, and what conda-forge lacks: sphinx-proof, an offline MathJax, LPIPS.
      - --editable .[test]
