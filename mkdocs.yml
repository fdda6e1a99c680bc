# `make site` builds this into site/. docs/website/pages.py brings in the pages and the reference.
site_name: TrackGen Workbench
docs_dir: docs/website
exclude_docs: "/*.py\n__pycache__"
hooks: [docs/website/pages.py]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: README.md
      - Tutorial: docs/tutorial.md
      - Terms: docs/terms.md
  - Workbench:
      - A tour: docs/workbench.md
      - Projects and exports: docs/projects.md
      - Tuning: docs/tuning.md
      - The Camera panel: docs/camera-panel.md
      - Shaping by hand: docs/edit-workspace.md
      - The Policy workspace: docs/policy-workspace.md
      - Command line: docs/cli.md
  - Courses:
      - Generation: docs/generation.md
      - Generators: docs/generators.md
      - Rules in metres: docs/rules.md
      - Roads in three dimensions: docs/roads-3d.md
      - Drone races: docs/drone-races.md
      - Venues: docs/venues.md
      - More like this: docs/more-like-this.md
      - Editing in Python: docs/editing.md
      - Settings and seeds: docs/settings.md
      - Knobs: docs/knobs.md
      - Pipelines and plugins: docs/pipelines.md
      - Racing lines: docs/racing-lines.md
      - Your own policy: docs/policies.md
      - Where a policy fails: docs/weaknesses.md
      - Track files: docs/files.md
  - Training:
      - Training loop: docs/training-loop.md
      - Runtime utilities: docs/runtime.md
      - Components: docs/components.md
      - Recordings: docs/recordings.md
      - Scenes: docs/scenes.md
      - Rigs: docs/rigs.md
      - Models and labels: docs/models.md
      - Contacts: docs/contacts.md
      - Simulation: docs/simulation.md
      - Cameras: docs/cameras.md
      - Learning from cameras: docs/vision.md
      - Light and looks: docs/looks.md
      - Data sets: docs/data-sets.md
      - Races: docs/races.md
      - Tasks and your own scenes: docs/tasks.md
      - Controls and sensing: docs/controls.md
      - Gymnasium: docs/gymnasium.md
      - Training: docs/training.md
  - API reference: []
  - Project:
      - Performance: docs/performance.md
      - Architecture: docs/architecture.md
      - Contributing: CONTRIBUTING.md
      - Changelog: CHANGELOG.md

theme:
  name: material
  font: false # web fonts would need a network
  icon: { logo: material/flag-checkered }
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - navigation.tabs.sticky
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
      accent: deep orange
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      accent: amber
extra_css: [style.css]
extra:
  polyfills: [iframe-worker.js]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - offline
  - search:
      separator: '[\s\-,:!=\[\]()"/.]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [trackgen, .]
          options:
            extensions: [docs/website/docstrings.py:Readable]
            annotations_path: source
            filters: ["!^_"]
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true
            docstring_section_style: list
            docstring_options: { warnings: false } # several arguments may share a line
