site_name: eqdisc
site_description: Turn a table of measurements into a short equation with physical units.
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight:
      noclasses: true
  - toc:
      permalink: true
validation:
  links:
    anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
nav:
  - Tour: index.md
  - Guides:
      - Tables: tables.md
      - Discovering a law: discover.md
      - Known laws: laws.md
      - Differential equations: dynamics.md
      - Fields: fields.md
      - Fitting a library: fitting.md
      - Candidate terms: terms.md
      - Formulas: formulas.md
      - Several experiments: groups.md
      - Solvers: solvers.md
      - Constraints: constraints.md
      - Options, errors and outliers: uncertainty.md
      - Putting a law to work: questions.md
      - Validation and stability: validation.md
      - Diagnostics: diagnostics.md
      - Change of basis: bases.md
      - Scales and units: scaling.md
      - Text and LaTeX: printing.md
      - Plots and reports: plots.md
      - Saving: saving.md
      - Command line: command-line.md
      - scikit-learn: scikit-learn.md
      - Coming from lmfit: lmfit.md
      - Coming from PySINDy: pysindy.md
  - Lessons:
      - lessons/1-term-counts.md
      - lessons/2-lasso-scale.md
      - lessons/3-narrow-range.md
      - lessons/4-missing-term.md
      - lessons/5-overfitting.md
      - lessons/6-balance.md
  - Reference:
      - Methods and conventions: methods.md
      - Performance: performance.md
      - Limits: limits.md
      - API: api.md
      - Development: development.md
