"""A BiLSTM-CRF named entity recogniser for spaCy: `nlp.add_pipe("lstm_crf_ner")`."""
