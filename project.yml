title: "Train and package a BiLSTM-CRF entity recogniser"
description: >
  Converts annotated files, trains `lstm_crf_ner`, scores it and builds wheels.
  Variables go after the project's folder: `spacy project run train . --vars.train my.conll`.
  The manual is docs/project.md.

vars:
  # Files or folders in any format that `spacy lstm-crf convert` reads. The default is a
  # model-written, model-labelled sample. An empty `dev` or `test` is split off your `train`.
  train: "project/data/train.conll"
  dev: ""
  test: ""
  lang: "en"
  preset: "default"
  # Word vectors: a pipeline such as en_core_web_lg, or a GloVe, word2vec or fastText text file.
  vectors: ""
  seed: 0
  # More arguments for `spacy train`, without their dashes: "training.dropout=0.3 gpu-id=0".
  overrides: ""
  # The packaged pipeline is called <lang>_<name>.
  name: "lstm_crf"
  version: "0.1.0"
  # How many rows of vectors the packaged pipeline keeps. 0 keeps them all.
  prune_vectors: 0

workflows:
  train:
    - configure
    - convert
    - fit
    - score

# `configure` and `convert` always run, and write the same bytes for the same input. `fit` depends
# on what they write. Your own paths cannot be `deps`: an empty one would mean the whole checkout.
commands:
  - name: "configure"
    help: "Write the config for the language, preset and vectors"
    script:
      - >-
        python -m project.scripts.configure training
        --lang "${vars.lang}" --preset "${vars.preset}" --vectors "${vars.vectors}"
    outputs:
      - "training/config.cfg"
      - "training/vectors.md5"
    no_skip: true

  - name: "convert"
    help: "Convert the annotated files, and split off dev and test where they are not given"
    script:
      - >-
        python -m project.scripts.convert corpus --lang "${vars.lang}"
        --train "${vars.train}" --dev "${vars.dev}" --test "${vars.test}"
    outputs:
      - "corpus/train.spacy"
      - "corpus/dev.spacy"
      - "corpus/test.spacy"
    no_skip: true

  - name: "fit"
    help: "Run `spacy train`, and keep the pipeline that scores best on dev"
    script:
      - >-
        python -m project.scripts.fit training/config.cfg corpus training
        --seed "${vars.seed}" --overrides "${vars.overrides}"
    deps:
      - "training/config.cfg"
      - "training/vectors.md5"
      - "corpus/train.spacy"
      - "corpus/dev.spacy"
    outputs:
      - "training/model-best"

  - name: "score"
    help: "Score the pipeline on test, and write the report"
    script:
      - >-
        python -m spacy lstm-crf report training/model-best corpus/test.spacy
        --train corpus/train.spacy --output training/report
    deps:
      - "training/model-best"
      - "corpus/train.spacy"
      - "corpus/test.spacy"
    outputs:
      - "training/report"

  - name: "package"
    help: "Build the trained pipeline's wheel and the plugin's wheel"
    script:
      - >-
        python -m project.scripts.package training/model-best packages
        --name "${vars.name}" --version "${vars.version}" --prune-vectors "${vars.prune_vectors}"
    no_skip: true
