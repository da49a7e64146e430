title: "Train and package a BiLSTM-CRF entity recogniser"
description: >
  Converts annotated files, trains `lstm_crf_ner`, scores it and builds wheels. It runs in any
  folder, with spacy-lstm-crf installed. Variables go after the project's folder:
  `spacy project run train . --vars.train my.conll`.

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
  # More arguments for `spacy train`, as in "training.dropout=0.3 --gpu-id=0". The first has no
  # dashes, because `spacy project run` would take it for an option of its own.
  overrides: ""
  # The packaged pipeline is called <lang>_<name>.
  name: "lstm_crf"
  version: "0.1.0"
  # How many rows of vectors the packaged pipeline keeps. 0 keeps them all.
  prune_vectors: 0

workflows:
  train:
    - convert
    - configure
    - fit
    - score

# `convert` and `configure` always run, and write the same bytes for the same input. `fit` depends
# on what they write. Your own paths cannot be `deps`: an empty one would mean the whole folder.
# On Windows, `spacy project` passes the quotes around a path on as part of it: delete them there.
commands:
  - name: "convert"
    help: "Convert the annotated files, and split off dev and test where they are not given"
    script:
      - >-
        python -m spacy lstm-crf split "${vars.train}" corpus
        --dev="${vars.dev}" --test="${vars.test}" --lang ${vars.lang}
    outputs:
      - "corpus/train.spacy"
      - "corpus/dev.spacy"
      - "corpus/test.spacy"
    no_skip: true

  - name: "configure"
    help: "Write the config for the language, the preset, the vectors and the amount of data"
    script:
      - >-
        python -m spacy lstm-crf init-config training/config.cfg --force --lang ${vars.lang}
        --preset ${vars.preset} --vectors="${vars.vectors}" --train corpus/train.spacy
    deps:
      - "corpus/train.spacy"
    outputs:
      - "training/config.cfg"
    no_skip: true

  - name: "fit"
    help: "Run `spacy train`, and keep the pipeline that scores best on dev"
    script:
      - >-
        python -m spacy train training/config.cfg --output training --system.seed ${vars.seed}
        --paths.train corpus/train.spacy --paths.dev corpus/dev.spacy --${vars.overrides}
    deps:
      - "training/config.cfg"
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
        python -m spacy lstm-crf package training/model-best --output packages
        --name ${vars.name} --version ${vars.version} --prune-vectors ${vars.prune_vectors}
    deps:
      - "training/model-best"
    no_skip: true
