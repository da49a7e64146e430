import pytest
import spacy

from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences, unknown


@pytest.mark.parametrize(
    "mark",
    ["-DOCSTART- -X- O O", "-DOCSTART-", "-DOCSTART-\tO", "O -docstart-", "-DOCSTART- (1 EU)"]
    + ["# newdoc id = 2", "#begin document (a)"],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_document_marks(read, mark, gap):
    corpus = read(f"Anna B-PER\nran O\n\nShe O\nwon O{gap}{mark}{gap}Bo B-PER\nlost O\n")
    assert [doc.text for doc in corpus.docs] == ["Anna ran She won", "Bo lost"]
    assert [token.is_sent_start for token in corpus.docs[0]] == [True, False, True, False]


def test_sentences_are_grouped_where_no_document_is_marked(read):
    text = "Anna B-PER\nran O\n\n" * 23
    assert [len(doc) for doc in read(text).docs] == [20, 20, 6]
    corpus = read(text, sentences_per_doc=20)
    assert [len(doc) for doc in corpus.docs] == [40, 6]
    assert corpus.detected.endswith(
        "data: UTF-8, space-separated columns, word in column 1, tag in column 2, IOB2 tags, "
        "no document marks, so 20 sentences to a document: "
        "2 documents, 23 sentences, 46 tokens, 23 entities"
    )


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_comments_beside_hashtags(read, gap):
    rows = "#Oslo~B-LOC\nis~O\n#~O\n# a remark\n#1~O\n".replace("~", gap)
    corpus = read(f"# made by B-ORG\n# comment\n#note\n# label = O\n{rows}")
    assert sentences(corpus) == [["#Oslo", "is", "#", "#1"]]
    assert entities(corpus) == [("#Oslo", "LOC")]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_tokens_with_spaces_and_empty_tokens(read, gap):
    text = "in~O\nNew York~B-LOC\n~O\n10\u00a0000~O\nor~O\n~\nso~O\n".replace("~", gap)
    corpus = read(text)
    assert sentences(corpus) == [["in", "New York", " ", "10\u00a0000", "or"], ["so"]]
    assert problems(corpus) == [(3, "empty token")]


@pytest.mark.parametrize("outside", ["O", "0", ""])
def test_a_hash_in_a_sentence_is_a_token_however_o_is_written(read, outside):
    corpus = read(f"Bo\tB-PER\nis\t{outside}\n#\t{outside}\n1\t{outside}\n")
    assert sentences(corpus) == [["Bo", "is", "#", "1"]]


def test_entity_does_not_start_on_an_empty_token(read):
    corpus = read("in\tO\n\tB-LOC\nOslo\tI-LOC\n")
    assert entities(corpus) == [("Oslo", "LOC")]
    assert problems(corpus) == [(2, "empty token"), (2, "whitespace at an edge")]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Oslo B-NP B-LOC\nwon B-VP O\n", [("Oslo", "LOC")]),
        ("it B-NP O\nwon B-VP O\n", []),
        (
            "FC B-ORG O\nOslo I-ORG B-LOC\nin O O\nRome B-LOC O\n",
            [("FC Oslo", "ORG"), ("Rome", "LOC")],
        ),
        ("Oslo I-NC B-LOC\nsiegt I-VC O\n. O O\n", [("Oslo", "LOC")]),
        ("Oslo B-LOC B-LOC.city\nwon O O\n", [("Oslo", "LOC")]),
        ("北 B B-LOC\n京 E I-LOC\n大 S O\n", [("北京", "LOC")]),
        ("O O\nBrien O\n", []),
        ("I B-PER\n", [("I", "PER")]),
        ("7 1 0-4 Oslo oslo B-LOC\n7 2 5-8 won win O\n", [("Oslo", "LOC")]),
    ],
)
def test_choice_of_columns(read, text, expected):
    assert entities(read(text)) == expected


def test_two_unrelated_columns_of_tags_need_a_name_or_the_flag(read):
    text = "Oslo B-LOC O\nwon O B-ACT\n"
    with pytest.raises(InputError, match="columns 2 and 3 could each be the tags.*--tag-column"):
        read(text)
    assert entities(read(f"word ner event\n{text}")) == [("Oslo", "LOC")]


def test_a_file_with_no_sentence_marks_is_cut_at_full_stops(read):
    pairs = zip(
        ["St", ".", "Ives", "won", ".", ")", "So", "?"],
        ["B-X", "I-X", "I-X", *"OOOOO"],
        strict=True,
    )
    corpus = read("".join(f"{word} {tag}\n" for word, tag in pairs))
    assert sentences(corpus) == [["St", ".", "Ives", "won", ".", ")"], ["So", "?"]]


def test_flags_override_the_columns(read):
    text = "Oslo oslo B-LOC O\nwon win O B-LOC\n"
    assert entities(read(text, word_column=2, tag_column="4")) == [("win", "LOC")]
    with pytest.raises(InputError, match="--tag-column is 5, but the columns are 1 to 4"):
        read(text, tag_column=5)


@pytest.mark.parametrize(
    "tags, name, expected",
    [
        ("I-X I-X B-X O I-X", "IOB1", ["a b", "c", "e"]),
        ("B-X I-X B-X O B-X", "IOB2", ["a b", "c", "e"]),
        ("B-X I-X E-X S-X S-X", "BIOES", ["a b c", "d", "e"]),
        ("B-X I-X L-X U-X O", "BILUO", ["a b c", "d"]),
        ("B-X M-X E-X S-X O", "BMES", ["a b c", "d"]),
        ("I-X I-X O I-X I-Y", "IO ", ["a b", "d", "e"]),
        ("X X O E-MAIL Y", "bare", ["a b", "d", "e"]),
        ("B I O B B", "IOB2", ["a b", "d", "e"]),
        ("X_B X_I O b-X B_X", "IOB2", ["a b", "d", "e"]),
    ],
)
def test_schemes(read, tags, name, expected):
    corpus = read("".join(f"{w} {tag}\n" for w, tag in zip("abcde", tags.split(), strict=True)))
    assert [text for text, _ in entities(corpus)] == expected
    assert name in corpus.detected and not corpus.problems


def test_scheme_flag(read):
    text = "a B-CELL\nb B-CELL\nc O\n"
    assert entities(read(text, scheme="bare")) == [("a b", "B-CELL")]
    assert entities(read(text, scheme="io")) == [("a b", "CELL")]
    assert problems(read(text, scheme="bioes")) == [(1, "irregular tags"), (2, "irregular tags")]


def test_an_entity_that_opens_with_i_is_kept_and_reported(read):
    corpus = read("Anna B-PER\nand O\nBo B-PER\nin O\nOslo I-LOC\n")
    assert entities(corpus)[-1] == ("Oslo", "LOC")
    assert problems(corpus) == [(5, "irregular tags")]


def test_missing_tags_are_unknown_unless_the_file_has_no_o(read):
    corpus = read("Anna\tB-PER\nmet\tO\nBo\t-\nin\t\n")
    assert unknown(corpus) == ["Bo", "in"] and problems(corpus) == [(4, "missing tag")]
    assert unknown(read("Anna\tB-PER\nmet\t\nus\t_\n")) == []


def test_integer_tags_need_labels(read):
    text = "1 Anna 1\n2 Lind 2\n3 ran 0\n4 off 0\n"
    with pytest.raises(InputError, match="line 1: .*--labels"):
        read(text)
    with pytest.raises(InputError, match="line 2: --labels names 0 to 1, but here is 2"):
        read(text, labels=["O", "B-PER"])
    assert entities(read(text, labels=["O", "B-PER", "I-PER"])) == [("Anna Lind", "PER")]
    with pytest.raises(InputError, match="columns 2 and 3 could each be the tags"):
        read("Anna 22 1\nran 7 0\n", labels=["O", "B-PER"])


@pytest.mark.parametrize(
    "line, message",
    [
        ("Oslo", "has 1 column where other lines have 2"),
        ("#Oslo", "has 1 column"),
        ("Oslo BLOC", "'BLOC' is not a tag"),
        ("Oslo B-", "'B-' is not a tag"),
        ("Oslo B-LOC won O", "has 4 columns"),
        ("Oslo B-LOC B-LOC", "has 3 columns"),
    ],
)
def test_a_broken_line_is_named(read, line, message):
    with pytest.raises(InputError, match=f"data, line 3: .*{message}"):
        read(f"Anna B-PER\nsaw O\n{line}\nin O\nMay O\n")


@pytest.mark.parametrize(
    "text",
    ["Just some prose.\nNothing is tagged here.\n", "one\ntwo\n", "The DT\ncat NN\n", "", " \n"]
    + ["id,text,label\n1,Anna went to Oslo,travel\n2,Bo won the cup,sport\n"]
    + ["sentence,tag\n1,B-PER\n1,O\n", "word,tag\n,B-PER\n,O\n"],
)
def test_other_files_are_refused(read, text):
    with pytest.raises(InputError):
        read(text)


def test_natural_spacing(read):
    words = "Bo 's car ( $ 5 , 10 % off ) is n’t here ; why ?"
    corpus = read("".join(f"{word}\tO\n" for word in words.split()) + "\nNo\tO\n.\tO\n")
    assert corpus.docs[0].text == "Bo's car ($5, 10% off) isn’t here; why? No."


def test_no_spaces_in_japanese_or_chinese(read):
    assert read("東京 B-LOC\nへ O\n行く O\n").docs[0].text == "東京へ行く"
    assert read("IBM B-ORG\n5 O\n年 O\n", nlp=spacy.blank("zh")).docs[0].text == "IBM5年"


def test_spacing_from_a_text_comment(read):
    assert read("# text = self-driving !\nself O\n- O\ndriving O\n! O\n").docs[0].text == (
        "self-driving !"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Satz;Wort;Etikett\n1;Anna;B-PER\n1;,;O\n1;hi;O\n2;Bo;B-PER\n2;ran;O\n",
        'sep=,\n,Sentence,Word,Tag\n0,1,Anna,B-PER\n1,1,",",O\n,,,\n2,1,hi,O\n3,2,Bo,B-PER\n4,2,ran,O',
        "sentence,word,tag\n1,Anna,B-PER\n1,,,O\n1,hi,O\n2,Bo,B-PER\n2,ran,O\n",
        "Tag ; Word ;\nPER ; Anna ;\n; , ;\n; hi ;\n;;\nPER ; Bo ;\n; ran ;\n",
        "word\ttag\nAnna\tB-PER\n,\tO\nhi\tO\nword\ttag\nBo\tB-PER\nran\tO\n",
        "1\tAnna\tB-PER\n2\t,\tO\n3\thi\tO\n1\tBo\tB-PER\n2\tran\tO\n",
        "word;tag;ner;sentence\nAnna;NNP;PER;a\n,;,;O;a\nhi;UH;O;a\nBo;NNP;PER;b\nran;VBD;O;b\n",
        'id,w,y\n7,Anna,B-PER\n,,\n7,",",O\n7,hi,O\n8,Bo,B-PER\n8,ran,O\n9,,\n',
        'Word #,Word,Tag\n1,Anna,B-PER\n2,",",O\n3,hi,O\n1,Bo,B-PER\n2,ran,O\n',
        "sent|word|tag\n1|Anna|B-PER\n1|,|O\n1|hi|O\n2|Bo|B-PER\n2|ran|O\n",
        "Anna\tB-PER\tx\n,\tO\tx\nhi\tO\tx\n\t\tx\nBo\tB-PER\tx\nran\tO\tx\n",
        "# word tag\nAnna B-PER\n, O\nhi O\n\nBo B-PER\nran O\n",
        "Wort;Label\nAnna;PER\n,;O\nhi;O\n;\nBo;PER\nran;O\n",
        "Anna|B-PER\n,|O\nhi|O\n\nBo|B-PER\nran|O\n",
    ],
)
def test_spreadsheets(read, text):
    corpus = read(text)
    assert sentences(corpus) == [["Anna", ",", "hi"], ["Bo", "ran"]]
    assert entities(corpus) == [("Anna", "PER"), ("Bo", "PER")]


def test_an_unescaped_quote_swallows_no_rows(read):
    corpus = read('sentence,word,tag\n1,",O\n1,Anna,B-PER\n1,",O\n')
    assert sentences(corpus) == [['"', "Anna", '"']]


def test_columns_by_name(read):
    text = 'doc_id,n,w,y,note\na,1,Anna,B-PER,"two\nlines"\nb,1,Bo,B-PER,\nb,2,ran,O,\n'
    corpus = read(text, word_column="W", tag_column="y", sentence_column="n")
    assert [doc.text for doc in corpus.docs] == ["Anna", "Bo ran"]
    assert sentences(corpus) == [["Anna"], ["Bo"], ["ran"]]


def conllu(*rows):
    return "".join(f"{i}\t{word}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n" for i, word, misc in rows)


def test_conllu_ranges_and_spacing(read):
    corpus = read(
        conllu(
            ("1-2", "Bo's", "_"),
            (1, "Bo", "name=B-PER"),
            (2, "'s", "_"),
            ("2.1", "unsaid", "_"),
            (3, "x", "SpaceAfter=No"),
            ("4-5", "del", "_"),
            (4, "de", "_"),
            (5, "el", "_"),
            ("6-7", "ZumHof", "name=B-LOC"),
            (6, "zu", "_"),
            (7, "Hof", "_"),
            (8, ".", "_"),
        )
    )
    assert corpus.docs[0].text == "Bo's xdel ZumHof ."
    assert entities(corpus) == [("Bo", "PER"), ("ZumHof", "LOC")]


def test_conllu_with_no_tags_or_two_kinds(read):
    with pytest.raises(InputError, match="no tags"):
        read(conllu((1, "Bo", "SpaceAfter=No")))
    text = conllu((1, "Bo", "Coarse=B-PER|Fine=B-ACTOR"))
    with pytest.raises(InputError, match="--tag-column"):
        read(text)
    assert entities(read(text, tag_column="Fine")) == [("Bo", "ACTOR")]
