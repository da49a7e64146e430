"""`lstm_crf_rules`: what it matches, how it splits tokens, and how it works with the recogniser."""

import json
import pickle
import threading
from datetime import date, timedelta
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.evaluation.comparison import predict_and_compare
from spacy_lstm_crf.pipeline import Rule, RuleMatcher, add_rules, splitting
from spacy_lstm_crf.pipeline.builtin_rules import BUILTINS
from spacy_lstm_crf.pipeline.rules import choose_matches

from .. import toy

ORDER = Rule("ORDER", regex=r"ORD-\d{4}-[A-Z]{2}")
CASES = json.loads((Path(__file__).parents[1] / "inputs/text/rules.json").read_bytes())
EVERY = [Rule(name, builtin=name) for name in BUILTINS]


def with_rules(*rules, lang="en"):
    nlp = spacy.blank(lang)
    add_rules(nlp, rules)
    return nlp


def found(doc):
    return [(ent.label_, ent.text) for ent in doc.ents]


@pytest.fixture(scope="module")
def every():
    return with_rules(*EVERY, ORDER)


@pytest.mark.parametrize(
    "label, marked",
    [
        ("ORDER", "See #<ORD-1041-GP>, and x<ORD-2222-AB>y."),
        ("email", "Email:<bob@example.com>."),
        ("email", "Hi...<o'neil.a_b+tag@mail.example.co.uk>, email=<josé@exämple.de>"),
        ("email", "メールは<bob@example.com>です"),
        ("url", "See (<https://en.wikipedia.org/wiki/Mercury_(planet)>), or <www.a.org/?b=1&c>."),
        ("url", "[link](<HTTP://10.0.0.1:80/a@b.com>)"),
        ("phone", "Tel:<658-677-1495>"),
        ("phone", "Call <(212) 555-0123 ext. 12>, <1-800-555-0199> or <555.123.4567>."),
        ("phone", "On <+49 30 901820> or <020 7946 0958> in 2024"),
        ("phone", "<212-555-0123> / <212-555-0124>"),
        ("ip", "IP:<192.168.0.1>:8080, IP:<2001:db8::1>, <::1> and <::ffff:10.0.0.1>."),
        ("iban", "IBAN:<DE89 3704 0044 0532 0130 00> AND <gb82west12345698765432> then"),
        ("card", "No. 7 <4111 1111 1111 1111> 12/29, <3782-822463-10005>, cc:<5555555555554444>"),
        ("", "bob@localhost, @bob, 3@4.50, http://, www. and std::vector or Face::add :: at 12:30"),
        ("", "1.2.3.4.5, 256.1.1.1, v1.2.3.4a, 2024-01-15, 15/01/2024, 1,234,567.89, 123-45-6789"),
        ("", "DE89 3704 0044 0532 0130 01, 4111 1111 1111 1112, 0.4111111111111111, 1999-2004"),
    ],
)
def test_what_is_matched(every, label, marked):
    text = marked.replace("<", "").replace(">", "")
    doc = every(text)
    assert found(doc) == [(label, part.partition(">")[0]) for part in marked.split("<")[1:]]
    assert doc.text == text and doc.has_annotation("ENT_IOB", require_complete=True)
    assert all(ent._.ner_prob is None for ent in doc.ents)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_untidy_text(case):
    nlp = with_rules(Rule("X", builtin=case["builtin"]), lang=case["lang"])
    assert [ent.text for ent in nlp(case["text"]).ents] == case["matches"]


@pytest.mark.parametrize(
    "builtin, lang, marked",
    [
        ("phone", "en", "Flat 12 <07911 123456>, <020 7946 0958> 9am, 10001 <212 5550123>"),
        ("phone", "en", "<+44 20 7946 0958> <+1 212 555 0123> 24/7, (<020 7946 0958>) 12:30"),
        ("phone", "en", "12.03.2024 <(212)  555\u20110123> 2024-03-12, <1-800-555-0199> 24 hours"),
        ("phone", "en", "<+44 (0)20 7946 0958>,<212\xad555\u200b0123>or <07911123456>\r\n2 days"),
        ("phone", "en", "9f3a2125550123be1 $2125550123 212.5550123 12 7 3 2 24 13 24 45 31 2"),
        ("phone", "en", "<07700 900461> <07700 900462>, <415·555·0132> or <415•555•0132>"),
        ("phone", "de", "<030/23125417>, vom 01.02.-03.04.2022 und 05/2021-06/2022"),
        ("email", "en", "<rul%2Esask%40example.org> and <rul&#64;example.org>"),
        ("url", "en", r'"<https:\/\/example.org\/u\/ivenn>" Visit<www.example.org> awww.that'),
        ("url", "en", "<sftp://ivenn:pw@example.org/a>"),
        ("card", "en", "scan_<4111_1111_1111_1111>.pdf"),
        ("iban", "de", "<DE89/3704/0044/0532/0130/00>"),
        ("card", "en", "<41111111 11111111> and <4111 1111 11111111> and <4111•1111•1111•1111>"),
        ("phone", "ja", "電話は<０３ー１２３４ー５６７８>、<（03）1234−5678>です"),
        ("phone", "de", "<030 901820> <040 1234567>, 09.00-17.00, 07. 05. 2022, 03.04.22 12"),
        ("phone", "it", "Dal 07.05.2022-09.05.2022 al 03/04/2021 12, <06 6982 1234> 03-04-2021"),
        ("phone", "fr", "<06.12.10.20.30> ou <06 39 98 72 15> 75001, <+33 6.12.34.56.78>"),
        ("phone", "es", "28001 <612 345 678> 24 horas, 91.123.45.67"),
        ("phone", "en", "203.55.101.23:8080 212.64.87.139.443 212.64.87.139/24"),
        ("email", "en", "<ann&bo@example.org> <ｂｏ＠ｅｘａｍｐｌｅ．ｃｏｍ> <a..b@example.jp>"),
        ("email", "zh", "邮箱：<林岚@例子.中国>，或<bo@example.com>.请联系 @张三"),
        ("url", "ja", "<https://example.jp/a>をご覧ください。<https://example.jp/wiki/東京>です"),
        ("email", "ja", "<taro。ito@example。co。jp>と<bo@example.com>。<al@example.com>。OK"),
        ("url", "en", "See <WWW.example.org>—or  <https://a.org/wiki/1914–1918>—today"),
        ("ip", "en", r"from<192.0.2.1>port 22, IP<10.0.0.1>\n<10.0.0.2> v10.1.2.3 1.2.3.4rc1"),
        ("url", "zh", "<https://a.cn/x>，<https://b.cn/>了解（<www.c.cn>）<https://例子.cn/y>？2"),
        ("url", "en", '|<https://a.org/x>|b| <https://a.org/{id}?q={"a":1}&u=ivo>.'),
        ("ip", "en", "<１９２．０．２．１> <2001:db8::1>.443 source:<fe80::1>%eth0 <10.0.0.1>.53"),
        ("ip", "en", "1.000.000.000 06.12.34.56.78 1.3.6.1.4.1 5e:02:c4:9a:71:3b:d8:66"),
        ("iban", "en", "<DE89–3704–0044–0532–0130–00>Venn, <GB82 WEST 1234\u20095698 7654 32> 12"),
        ("card", "en", "<4716 - 2930 - 5518 - 2743>, <٤٧١٦٢٩٣٠٥٥١٨٢٧٤٣>exp <4716.2930.5518.2743>"),
        ("card", "en", "visa<4111111111111111>dec25, 2.<4111 1111 1111 1111>"),
        ("card", "ja", "<4716ー2930ー5518ー2743>と<4111 1111 1111 1111> <5555 5555 5555 4444>"),
    ],
)
def test_more_untidy_text(builtin, lang, marked):
    text = marked.replace("<", "").replace(">", "")
    matcher = RuleMatcher(lang)
    matcher.initialize(rules=[{"label": "X", "builtin": builtin}])
    matches = [text[start:end] for start, end, _ in choose_matches(matcher.find(text))]
    assert matches == [part.partition(">")[0] for part in marked.split("<")[1:]]


@pytest.mark.parametrize(
    "builtin, wrapped",
    [
        ("phone", "020 7946\n> 0321"),
        ("iban", "DE89 3704 0044\n>> 0532 0130 00"),
        ("card", "4111 1111 \r\n> > 1111 1111"),
    ],
)
def test_a_number_may_wrap_in_a_quoted_mail(builtin, wrapped):
    assert Rule("X", builtin=builtin).find(f"> {wrapped}.", lang="en") == [(2, 2 + len(wrapped))]


@pytest.mark.parametrize("lang", ["it", "de", "en"])
def test_no_date_is_a_phone_number(lang):
    days = [date(2022, 1, 1) + timedelta(number) for number in range(365)]
    text = " e ".join(f"{day:%d.%m.%Y} 12, {day:%d/%m/%y %H:%M}, {day} 25" for day in days)
    assert Rule("X", builtin="phone").find(text, lang=lang) == []


def test_a_regex_matches_the_text_as_written_and_its_folded_form():
    nlp = with_rules(ORDER, Rule("RANGE", regex="1–2"), Rule("NOTE", regex="Note: .*"))
    doc = nlp("ORD–１０４１\u200b-GP 1–2 Note:  a\r\nb")
    assert [ent.text for ent in doc.ents] == ["ORD–１０４１\u200b-GP", "1–2", "Note:  a"]
    assert not with_rules(Rule("X", regex="a-b", verbatim=True))("a–b").ents


def test_a_regex_that_was_saved_without_the_field_is_verbatim():
    matcher = RuleMatcher("en").from_bytes(b'{"label": "X", "regex": "a-b"}')
    assert matcher.find("a–b a-b") == [(4, 7, "X")]


@pytest.mark.parametrize(
    "pattern",
    [
        "(?:(?:a{1000}){1000}){1000}",
        "(?:(?:[)]{999,}|b){999}?c){999,1000}",
        "(?x)(?: (?: a{ 1000 } ) # (\n {1000} ) {1000}",
        "(" * 30 + "a" + ")+" * 30,
        "a{4000000000}",
    ],
)
def test_a_regex_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(InputError, match="repeats multiply"):
        Rule("X", regex=pattern)


def test_long_patterns_and_wide_ranges_are_accepted():
    assert Rule("X", regex=r"\d{4}-" * 100 + r"(?:a{0,100000}){0,1000}\{999999}").find("x") == []


def test_other_threads_run_while_a_regex_is_slow():
    def search():
        with pytest.raises(InputError, match="was stopped"):
            rule.find("a" * 80 + "!", timeout=0.3)

    rule, turns = Rule("X", regex="(a|aa)+$"), 0
    thread = threading.Thread(target=search)
    thread.start()
    while thread.is_alive():
        thread.join(0.001)
        turns += 1
    assert turns > 20


def test_national_phone_numbers_follow_the_language_or_the_regions():
    text, rule = "Ruf 030 901820 an", Rule("TEL", builtin="phone")
    assert found(with_rules(rule, lang="de")(text)) == [("TEL", "030 901820")]
    assert found(with_rules(rule, lang="xx")(text)) == []
    assert with_rules(Rule("TEL", builtin="phone", regions=("DE",)), lang="xx")(text).ents


def test_the_longest_match_wins_and_then_the_first_rule_but_earlier_entities_stay():
    nlp = with_rules(Rule("A", regex=r"\s*a+\s*|"), Rule("B", regex="a+b?"))
    assert found(nlp("  aa  ab\n")) == [("A", "aa"), ("B", "ab")]
    assert found(nlp("")) == []
    doc = nlp.make_doc("xa ya za")
    doc.set_ents([Span(doc, 0, 1, "OLD")], blocked=[doc[1:2]])
    assert nlp(doc) is doc and found(doc) == found(nlp(doc)) == [("OLD", "xa"), ("A", "a")]


def test_a_regex_that_backtracks_fails_that_text_without_quoting_it():
    nlp = with_rules(Rule("X", regex="(a|aa)+$"))
    nlp.get_pipe("lstm_crf_rules").timeout = 0.05
    with pytest.raises(InputError, match="regex of X was stopped") as raised:
        nlp("a" * 80 + "!")
    assert "aaaa" not in str(raised.value) and found(nlp("aa")) == [("X", "aa")]


@pytest.mark.parametrize("most_steps", [0, 1000])
@given(offsets=st.sets(st.integers(0, 18)))
def test_splitting_keeps_what_is_known_of_each_character(most_steps, offsets):
    def by_character(doc):
        return [(t.tag_, t.ent_type_, t.sent.start_char) for t in doc for _ in t.text]

    doc = Doc(
        spacy.vocab.Vocab(),
        words=["abc", "defg", "hi", "j", "klmn"],
        tags=list("ABCDE"),
        ents=["B-X", "I-X", "B-X", "O", "B-Y"],
        sent_starts=[True, False, True, False, True],
    )
    doc.spans["mine"], doc.user_data["mine"], doc._context = [doc[1:3]], 1, "mine"
    before = doc.text, by_character(doc), found(doc)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_MAX_RETOKENIZER_STEPS", most_steps)
        doc = splitting.split_tokens(doc, offsets)
    assert (doc.text, by_character(doc), found(doc)) == before
    assert offsets <= {edge for token in doc for edge in (token.idx, token.idx + len(token))}
    assert (doc.spans["mine"][0].text, doc.user_data, doc._context) == (
        "defg hi",
        {"mine": 1},
        "mine",
    )


def test_splitting_keeps_a_parse():
    words, heads, deps = ["a1", "b2", "c3", "d"], [1, 1, 1, 3], ["x", "ROOT", "y", "ROOT"]
    doc = splitting.split_tokens(Doc(spacy.vocab.Vocab(), words, heads=heads, deps=deps), [1, 4, 7])
    assert [token.head.text for token in doc] == ["b", "a", "b", "b", "b", "c", "d"]
    assert [sentence.text.strip() for sentence in doc.sents] == ["a1 b2 c3", "d"]


def test_the_recogniser_keeps_the_matches_and_all_is_saved(trained, tmp_path):
    add_rules(trained, [Rule("ORDER", regex="old"), Rule("DAY", regex="day")])
    add_rules(trained, [ORDER, Rule("TEL", builtin="phone", regions=("DE",))])
    assert trained.pipe_names == ["lstm_crf_rules", "lstm_crf_ner"]
    trained.get_pipe("lstm_crf_ner").min_prob = 0.5
    trained.to_disk(tmp_path)
    for nlp in (spacy.load(tmp_path), toy.copy(trained), pickle.loads(pickle.dumps(trained))):
        assert nlp.get_pipe("lstm_crf_rules").rules == trained.get_pipe("lstm_crf_rules").rules
        ents = found(nlp("We met Ivo in Lisbon today. Ref:ORD-1041-GP is old."))
        assert {("PERSON", "Ivo"), ("DAY", "day"), ("ORDER", "ORD-1041-GP")} <= set(ents)
        assert ("ORDER", "old") not in ents
    (row,) = BatchTagger(tmp_path, min_prob=1.0)(["Ref:ORD-1041-GP"])
    assert [(ent["text"], ent["prob"]) for ent in row["ents"]] == [("ORD-1041-GP", None)]


def test_gold_docs_are_scored_where_a_match_splits_a_token(trained):
    add_rules(trained, [Rule("DAY", regex="day")])
    gold = toy.examples(trained)[1].reference
    (comparison,) = predict_and_compare(trained, [gold])
    assert (comparison.counts.correct, comparison.counts.predicted) == (2, 3)
    scores = trained.evaluate([Example(trained.make_doc(gold.text), gold)])
    assert (scores["ents_r"], scores["ents_p"]) == (1, pytest.approx(2 / 3))


def test_with_nested_spans_the_matches_join_the_group(nested_once):
    nlp = toy.copy(nested_once)
    add_rules(nlp, [Rule("PART", regex="an"), Rule("GEO", regex="Lisbon")])
    doc = nlp("Bank of Lisbon hired Ivo.")
    group = doc.spans["sc"]
    assert [span.text for span in group] == ["Bank of Lisbon", "an", "Lisbon", "Ivo"]
    assert group.attrs["scores"][1:3].tolist() == [1, 1]
