site_name: rankshap
site_description: Why did the ranker put these documents in this order?
site_dir: build/manual
use_directory_urls: false  # so that the site also opens from disk

nav:
  - Home: index.md
  - Start:
      - installing.md
      - tutorial.md
      - your-explainer.md
      - tour.md
  - Fix a ranker:
      - explaining.md
      - diagnosing.md
      - editing.md
      - comparing.md
      - workbench.md
      - serving.md
  - Connect yours:
      - stacks.md
      - models.md
      - endpoints.md
      - data.md
      - formats.md
  - Benchmark:
      - results.md
      - method.md
      - workflow.md
      - reproducing.md
      - extending.md
      - performance.md
  - Look up:
      - reference.md
      - glossary.md
      - changelog.md
      - contributing.md

exclude_docs: |
  /site_hooks.py
  __pycache__/

extra_css: [site.css]
hooks: [docs/site_hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's fonts would come from another host
  features: [content.code.copy, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            members_order: source
            inherited_members: true
            filters: ["!^_"]
            docstring_section_style: list
