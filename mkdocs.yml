site_name: spacy-lstm-crf
site_dir: build/site
strict: true
hooks: [tools/mkdocs_hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

# Paths start at the repository's root. A page of docs/ that is not listed is added to Guides.
nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Guides:
      - docs/spacy.md
      - docs/training.md
      - docs/data.md
      - docs/few-labels.md
      - docs/teachers.md
      - docs/labelling.md
      - docs/rules.md
      - docs/nested.md
      - docs/report.md
      - docs/tagging.md
      - docs/deployment.md
      - docs/privacy.md
  - Reference:
      - docs/cli.md
      - Components and settings: docs/reference.md
      - The sample data: project/data/README.md
      - Results: docs/results.md
      - spacy_lstm_crf/training/pretrained/NOTICE.md
      - CHANGELOG.md
  - Development:
      - docs/architecture.md
      - CONTRIBUTING.md

# With `strict`, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: mkdocs
  color_mode: auto

plugins: [search]
