import json
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.redaction import Style, redact_text
from spacy_lstm_crf.corpus import blank_pipeline
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.pipeline import Rule, add_rules

from .. import toy

STOP_WORDS = frozenset(["the", "will", "us"])
CASES = json.loads((Path(__file__).parents[1] / "inputs/text/redaction.json").read_bytes())


@pytest.mark.parametrize(
    "style, expected",
    [
        ("label", "[PER] met [PER] in [LOC], and [PER] left."),
        ("mask", "*** met ********** in *****, and *** left."),
        ("pseudonym", "[PER_1] met [PER_2] in [LOC_1], and [PER_1] left."),
    ],
)
def test_styles(rules, style, expected):
    [row] = BatchTagger(rules, redact=style)(["Ada met Zoë Müller in Paris, and Ada left."])
    assert row["text"] == expected
    assert [ent["label"] for ent in row["ents"]] == ["PER", "PER", "LOC", "PER"]
    assert all(expected[ent["start"] : ent["end"]] == ent["text"] for ent in row["ents"])


def test_a_decomposed_name_is_removed_whole_and_shares_its_pseudonym(rules):
    [row] = BatchTagger(rules)(["Zoe\u0308 Mu\u0308ller, Zoë Müller"], redact="pseudonym")
    assert row["text"] == "[PER_1], [PER_1]"


@pytest.mark.parametrize(
    "label, name, rest, expected",
    [
        (
            "X",
            "Ada",
            "Adam, Ada's cat, ada@x, _ADA_, ada92",
            "Adam, [X]'s cat, [X]@x, _[X]_, [X]92",
        ),
        ("X", "Ada Li", "Ada Lim, mr li, ada  li", "[X] Lim, mr [X], [X]"),
        ("X", "Maria Okafor", "name=Okafor&u=mokafor", "name=[X]&u=[X]"),
        ("X", "Martin Wendover", "Martin_Wendover_lease.pdf", "[X]_lease.pdf"),
        ("X", "Martin Wendover", "martinwendover, theWendoverLease", "[X], the[X]Lease"),
        ("X", "Zoë Müller", "MULLER, Mu\u0308l\xadler, ｚｏｅ", "[X], [X], [X]"),
        ("X", "Will van Mc\u200bAdam", "Will will get mcadam a van", "[X] will get [X] a van"),
        ("X", "Иван Петров", "петров и ИВАН", "[X] и [X]"),
        ("X", "山田 太郎", "山田さんと太郎", "[X]さんと[X]"),
        ("X", "Anna Brack-Venn", "brackvenn, venn, vennanna", "[X], [X], vennanna"),
        ("X", "Edith Wendover", "wendoveredith, wend over", "[X], wend over"),
        ("X", "Łukasz Sørby", "lukasz_sorby.txt, soerby", "[X].txt, [X]"),
        ("X", "Jörg Strauss", "joerg, Strauß", "[X], [X]"),
        ("X", "Strauß", "STRAUSS", "[X]"),
        ("X", "Иван", "Ива\u0301н, Иванов", "[X], Иванов"),
        ("X", "Edith Wendover", r"hi\nwendover\tedith", r"hi\n[X]\t[X]"),
        ("X", "A", "A dog.", "A dog."),
        ("X", "bo@mail.example.com", "BO@mail.example.com, an example", "[X], an example"),
        ("X", "020 7946 0958", "02079460958 in 7946", "[X] in 7946"),
        ("ORG", "The World Bank", "The Bank, a bank, the world bank", "The [ORG], a bank, [ORG]"),
        ("LOC", "US", "US, us", "[LOC], us"),
    ],
)
@pytest.mark.parametrize("n_others", [0, 300])  # Many names are searched for in another way.
def test_a_mention_that_the_model_missed_is_removed_too(label, name, rest, expected, n_others):
    others = "".join(f"{number}q " for number in range(100, 100 + n_others))
    findings = [(at, at + 4, "N", 0.9, True) for at in range(0, len(others), 5)]
    findings.append((len(others), len(others + name), label, 0.9, True))
    text, _ = redact_text(f"{others}{name} ---- {rest}", findings, Style.label, STOP_WORDS)
    assert text == "[N] " * n_others + f"[{label}] ---- {expected}"


@given(st.text("abÁ c\u0301\u200b", min_size=1, max_size=20), st.data())
def test_overlapping_spans_leave_no_character_in_the_clear(text, data):
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    findings = [(*pair, "X", 0.9, False) for pair in data.draw(st.lists(offsets, max_size=4))]
    masked, _ = redact_text(text, findings, Style.mask)
    assert all(set(masked[start:end]) == {"*"} for start, end, *_ in findings)
    assert all(new in (old, "*") for old, new in zip(text, masked, strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_untidy_text_leaves_nothing(case):
    nlp = blank_pipeline(case["lang"])
    add_rules(nlp, [Rule(name, builtin=name) for name in case.get("builtins", ())])
    if "model" in case:  # Like a model, this finds a name only if it is whole tokens.
        names = [{"label": "PER", "pattern": f"{first} Wendover"} for first in ("Martin", "Edith")]
        nlp.add_pipe("entity_ruler").add_patterns(names)
    row = json.dumps(BatchTagger(nlp, redact="label")([case["text"]]))
    assert "error" not in row and not [gone for gone in case["gone"] if gone in row]


@pytest.mark.parametrize("makes_docs", [False, True])
def test_rules_that_overlap_lose_their_union(makes_docs):
    nlp = spacy.blank("xx")
    add_rules(nlp, [Rule("MAIL", builtin="email"), Rule("URL", builtin="url")])
    if makes_docs:
        nlp.add_pipe("sentencizer")
    (row,) = BatchTagger(nlp, redact="label")(["To ivo.maric@www.example.org/a/long/path now"])
    assert row["text"] == "To [MAIL] now"


def test_min_prob_never_leaves_more_in_the_clear(unsure, tmp_path):
    unsure.to_disk(tmp_path)
    tagger = BatchTagger(tmp_path)

    def masked(**options):
        rows = tagger(toy.TEXTS, redact="mask", **options)
        return {i for i, char in enumerate("".join(row["text"] for row in rows)) if char == "*"}

    assert masked(min_prob=1) == masked(min_prob=0) == masked() < masked(min_prob=1e-6)
    rows = tagger(toy.TEXTS, redact="label", min_prob=1)
    assert rows[0]["unsure_ents"] and "Okafor" not in json.dumps(rows)


def test_a_token_outside_the_best_path_is_removed_if_it_may_be_a_name(unsure, tmp_path):
    nlp = toy.copy(unsure)
    nlp.to_disk(tmp_path)
    words = " ".join(toy.TEXTS).split()
    texts = [" ".join(words[i::step]) for step in (1, 2, 3) for i in range(step)] + words
    n_added = 0
    for doc, row in zip(nlp.pipe(texts), BatchTagger(tmp_path, redact="mask")(texts), strict=True):
        marginals = nlp.get_pipe("lstm_crf_ner").decoders([doc])[0].label_marginals()
        for token in doc:
            if token.ent_type or marginals[token.i].max() >= 0.1:
                assert row["text"][token.idx : token.idx + len(token)] == "*" * len(token)
                n_added += not token.ent_type
    assert n_added


def test_an_unknown_style_is_refused(rules):
    with pytest.raises(InputError, match="label, mask or pseudonym"):
        BatchTagger(rules)(["Ada"], redact="")


@pytest.mark.parametrize(
    "label, prob, left",
    [("LOC", 0.99, "wendover"), ("LOC", 0.5, "[LOC]"), ("LAWYER", 1, "[LAWYER]")],
)
def test_a_name_that_may_be_a_persons_loses_its_words_in_lower_case(label, prob, left):
    text, _ = redact_text("Clara Wendover, wendover", [(0, 14, label, prob, True)], Style.label)
    assert text == f"[{label}], {left}"


def test_a_mention_that_was_found_in_part_is_removed_whole():
    findings = [(0, 4, "X", 0.9, True), (5, 7, "X", 0.9, True)]
    assert redact_text("山田太郎と山田太郎", findings, Style.label)[0] == "[X]と[X]"
