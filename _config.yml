title: The geometry of adversarial examples
author: The advgeo developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "book/benchmarks", "exports"]
bibtex_bibfiles: [book/references.bib]

# papermill runs the chapters: build with `make book` or `advgeo book`.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  config:
    # Named in full to leave out Thebe, whose script is included twice and then raises an error.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_proof
      - sphinx-mathjax-offline  # so that the site works with no network
      - sphinx.ext.autodoc
      - sphinxcontrib.bibtex
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []  # or a bar holds a second search box
    nb_render_markdown_format: myst
    myst_heading_anchors: 2
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    copybutton_prompt_text: '>>> |\.\.\. |\$ '
    copybutton_prompt_is_regexp: true
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: literal
    bibtex_default_style: plain
