format: jb-book
root: book/introduction
parts:
  - caption: The Fisher paper
    chapters:
      - file: notebooks/fim
      - file: notebooks/ossa
      - file: notebooks/opp
      - file: notebooks/evs
  - caption: The manifold paper
    chapters:
      - file: notebooks/gallery
  - caption: Reference
    chapters:
      - file: book/rerunning
      - file: book/results
      - file: book/attacks
      - file: book/api
      - file: book/benchmarks
      - file: book/bibliography
