import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.pipeline import Rule
from spacy_lstm_crf.workflows.label_file import LabelSpec, read_label_file

FULL = r"""
NO:
  description: >
    Un médicament,
    par son nom.
  examples: [007, yes, null, 1.10, 2024-01-15, 12:30]
  terms: drugs.csv
ORDER_ID:
  regex:
    - 'ORD-\d{4}'
    - N\d+  # the old form
  examples:
CONTACT:
  builtin: [email, Phone]
  region: no
2024: Only a description
QUOTED: 'terms: of art'
BARE:
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_everything_is_read_as_text(tmp_path, encoding):
    (tmp_path / "drugs.csv").touch()
    (tmp_path / "labels.yml").write_bytes(FULL.replace("\n", "\r\n").encode(encoding))
    examples = "007", "yes", "null", "1.10", "2024-01-15", "12:30"
    contact = Rule("CONTACT", builtin="email"), Rule("CONTACT", builtin="phone", regions=("NO",))
    assert read_label_file(tmp_path / "labels.yml") == {
        "NO": LabelSpec("Un médicament, par son nom.", examples, (tmp_path / "drugs.csv",), ()),
        "ORDER_ID": LabelSpec(rules=(Rule("ORDER_ID", r"ORD-\d{4}"), Rule("ORDER_ID", r"N\d+"))),
        "CONTACT": LabelSpec(rules=contact),
        "2024": LabelSpec("Only a description"),
        "QUOTED": LabelSpec("terms: of art"),
        "BARE": LabelSpec(),
    }


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "no labels"),
        ("- A\n- B", "no labels"),
        ("A:\nA:", "line 2: .*'A' is given twice"),
        ("A:\ndescription: x", "line 2: 'description' cannot be a label"),
        ("A:\n  example: x", "line 2: A has the key 'example'"),
        ("A:\n\tregex: x", "line 2: this is not valid YAML"),
        ("A:\n  description: this: that", "line 2: this is not valid YAML"),
        ("A: \x07", "not valid YAML"),
        ("A: " + "[" * 900, "not valid YAML"),
        ("A:\n  examples:\n  - Re: x", "line 2: the examples of A must be text"),
        ("A:\n  terms: [aspirin]", "line 2: there is no term list"),
        ("A:\n  builtin: mail", "line 2: There is no builtin 'mail'"),
        ("A:\n  builtin: phone\n  region: UK", "'UK' is no region"),
        ("A:\n  builtin: ip\n  region: GB", "line 3: `region` is only for"),
        ("A:\n  regex: '(a'", "line 2: The regex of A is not valid"),
        *[
            (f"A:\n  regex: {pattern}", "line 2: .* single quotes")
            for pattern in (r"[A-Z]\d", "[A-Z]", r'"\d"', r'"\bx"', r"#\d", r"No #\d", "{2}")
        ],
        *[
            (f"A:\n  {key}\nB:\n  builtin: phone", "line [23]: .*space after")
            for key in (
                "builtin:email",
                "Builtin:email",
                "builtin:\xa0email",
                "builtin：email",
                "builtin = email",
                "builtin email",
                r"regex:'ON-\d{5}'",
                "regexp:x",
                "description:Mail\n  builtin:email",
                "description: Mail builtin:email",
                "builtin:phone\n  region: GB",
            )
        ],
        ("A: {builtin:email}", "line 1: A has the key 'builtin:email'"),
        pytest.param("#" * (2 << 20), "over the limit", id="large"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "labels.yml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_label_file(tmp_path / "labels.yml")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="labels.yml: No such file"):
        read_label_file(tmp_path / "labels.yml")
