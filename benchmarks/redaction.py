"""What it costs to remove a name's other mentions: the words outside entities that go with them.

    python -m benchmarks.redaction eng.testa [--model MODEL]

It counts the words that are outside both the gold entities and the model's, and are removed all the
same. With no model, the gold entities stand in for one.
"""

import argparse
from pathlib import Path

import spacy

from spacy_lstm_crf.bulk.redaction import Style, redact_text
from spacy_lstm_crf.corpus import blank_pipeline, read_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path, help="an annotated corpus of whole documents")
    parser.add_argument("--model")
    parser.add_argument("--lang", default="en")
    args = parser.parse_args()

    nlp = spacy.load(args.model) if args.model else blank_pipeline(args.lang)
    stop_words = frozenset(nlp.Defaults.stop_words)
    n_words = n_removed = 0
    for gold in read_corpus(args.gold, nlp).docs:
        text = gold.text
        ents = nlp(text).ents if args.model else gold.ents
        findings = [(e.start_char, e.end_char, e.label_, e._.ner_prob, True) for e in ents]
        masked, _ = redact_text(text, findings, Style.mask, stop_words)
        found = {place for ent in ents for place in range(ent.start_char, ent.end_char)}
        for token in gold:
            if not token.ent_type and any(map(str.isalnum, token.text)):
                places = set(range(token.idx, token.idx + len(token))) - found
                n_words += 1
                n_removed += any(masked[place] != text[place] for place in places)
    print(f"{n_removed} of {n_words} words outside entities: {n_removed / n_words:.2%}")


if __name__ == "__main__":
    main()
