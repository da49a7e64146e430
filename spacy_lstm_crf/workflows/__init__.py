"""Whole jobs, a module for each. Users call them as `spacy_lstm_crf.train` and so on."""
