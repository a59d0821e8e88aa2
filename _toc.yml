format: jb-book
root: book/introduction
parts:
  - caption: What we found
    chapters:
      - file: notebooks/claims
      - file: book/errata
      - file: book/index-of-results
  - caption: The Fisher paper
    chapters:
      - file: notebooks/fim
      - file: notebooks/ossa
      - file: notebooks/opp
      - file: notebooks/evs
      - file: notebooks/cifar10
      - file: notebooks/probes
  - caption: The manifold paper
    chapters:
      - file: notebooks/gallery
      - file: notebooks/om_imagenet
      - file: notebooks/dmat
      - file: notebooks/trades_dmat
  - caption: Beyond the papers
    chapters:
      - file: notebooks/bridge
  - caption: Your own work
    chapters:
      - file: notebooks/audit
      - file: book/auditing
      - file: book/hardening
      - file: book/attacks
      - file: book/extending
  - caption: Reference
    chapters:
      - file: book/rerunning
      - file: book/full-size
      - file: book/results
      - file: book/om-imagenet-data
      - file: book/api
      - file: book/benchmarks
      - file: book/terms
      - file: book/bibliography
