"""A corpus as plain values to compare."""


def entities(corpus):
    return [(ent.text, ent.label_) for doc in corpus.docs for ent in doc.ents]


def sentences(corpus):
    return [[token.text for token in sent] for doc in corpus.docs for sent in doc.sents]


def unknown(corpus):
    return [token.text for doc in corpus.docs for token in doc if token.ent_iob == 0]


def problems(corpus):
    return [(problem.line, problem.kind) for problem in corpus.problems]
