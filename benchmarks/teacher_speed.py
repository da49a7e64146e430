"""A Hugging Face tagger's F1 and words a second on one thread, multiplying in 16 and in 8 bits."""

import argparse
import time
from pathlib import Path
from typing import cast

from spacy_lstm_crf.corpus import blank_pipeline, read_corpus
from spacy_lstm_crf.teaching.huggingface.component import HubTeacher
from spacy_lstm_crf.teaching.huggingface.tagger import PretrainedTagger

from .common import f1, machine, save_result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a ready tagger with the corpus's labels")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth document")
    arguments = parser.parse_args()

    nlp = blank_pipeline("en")
    gold = read_corpus(arguments.corpus, nlp).docs[:: arguments.every]
    n_words = sum(map(len, gold))
    component = cast(HubTeacher, nlp.add_pipe("lstm_crf_teacher"))
    results = {}
    for name, int8 in [("16 bits", False), ("8 bits", True)]:
        component.tagger = PretrainedTagger(arguments.model, int8=int8)
        nlp("The first call packs the weights.")
        start = time.process_time()
        score = f1(nlp, gold)
        speed = round(n_words / (time.process_time() - start))
        results[name] = {"f1": score, "words_per_second": speed}
    about = {"corpus": arguments.corpus.name, "every": arguments.every, "words": n_words}
    save_result("teacher-speed", {arguments.model: about | results | {"machine": machine()}})


if __name__ == "__main__":
    main()
