"""The page, opened in a headless Chromium or Chrome."""

import shutil
from dataclasses import replace

import pytest
from spacy.tokens import Doc, Span

from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.figures import gather_figures
from spacy_lstm_crf.evaluation.page import render_page
from spacy_lstm_crf.evaluation.versions import compare_versions

from .util import VOCAB, compared, with_probs

sync_api = pytest.importorskip("playwright.sync_api")

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on PATH"),
]


@pytest.fixture(scope="module")
def tab():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)
        yield browser.new_page(viewport={"width": 1200, "height": 800})
        browser.close()


@pytest.fixture
def open_report(tab, tmp_path):
    """Open a report. The test fails if the page logs an error or asks for any other file."""
    path, events = tmp_path / "report.html", []
    listeners = {
        "request": lambda request: events.append(request.url),
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(str(error)),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)

    def open_it(comparisons, name="name", **more):
        about = dict.fromkeys(["model", "lang", "data", "train"], name)
        about |= {"raw": False, "data_problems": 0} | more
        path.write_text(render_page(about | gather_figures(comparisons, [])), encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_it
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert events == [path.as_uri()]


def kinds_shown(page):
    return page.locator("#rows .kind").all_text_contents()


def test_filters_by_label_kind_and_text(open_report):
    page = open_report(
        [
            compared("[Ada|PER] wrote", "Ada wrote"),
            with_probs(compared("in May", "in [May|PER]"), 0.4),
            with_probs(compared("to [Paris|LOC]", "to [Paris|PER]"), 0.9),
            with_probs(compared("[New York|LOC]", "New [York|LOC]"), 0.7),
        ]
    )
    assert kinds_shown(page) == ["wrong label", "wrong boundary", "spurious", "missed"]
    assert page.locator("#rows .gold").first.text_content() == "to ParisLOC"
    assert page.locator("#rows .predicted").first.text_content() == "to ParisPER0.900"
    assert page.locator("svg").count() == 2

    page.select_option("#label", label="LOC")
    assert kinds_shown(page) == ["wrong label", "wrong boundary"]
    page.select_option("#label", label="PER")
    assert kinds_shown(page) == ["wrong label", "spurious", "missed"]
    page.select_option("#kind", "spurious")
    assert kinds_shown(page) == ["spurious"]
    page.select_option("#kind", "wrong_boundary")
    assert (kinds_shown(page), page.text_content("#shown")) == ([], "Nothing to show")
    page.select_option("#label", label="all")
    assert kinds_shown(page) == ["wrong boundary"]
    page.select_option("#kind", label="all")
    page.fill("#search", "ada WR")
    assert kinds_shown(page) == ["missed"]


def test_fixed_and_new_errors_have_lists_of_their_own(open_report):
    gold = "[Ada|PER] left [Rome|LOC]"
    old, new = compared(gold, "Ada left [Rome|LOC]"), compared(gold, "[Ada|PER] left [Rome|ORG]")
    page = open_report([new], against={"model": "old"} | compare_versions([new], [old]))
    assert page.locator("#fixed-rows .kind").all_inner_texts() == ["missed"]
    assert page.locator("#new-rows .kind").all_inner_texts() == ["wrong label"]
    page.select_option("#new-label", label="PER")
    assert page.locator("#new-rows tr").count() == 0 and kinds_shown(page) == ["wrong label"]


def test_thousands_of_errors_come_a_page_at_a_time(open_report):
    missed, spurious = compared("[a|X]", "a"), compared("a", "[a|Y]")
    page = open_report([missed] * 4940 + [spurious] * 60)
    assert (len(kinds_shown(page)), page.text_content("#shown")) == (50, "1–50 of 5,000")
    assert page.is_disabled("#previous")
    assert page.locator("svg").count() == 0
    page.click("#next")
    assert page.text_content("#shown") == "51–100 of 5,000"

    page.select_option("#label", label="Y")
    assert page.text_content("#shown") == "1–50 of 60"
    page.click("#next")
    assert page.locator("#rows .quiet").last.text_content() == "document 5000"
    assert len(kinds_shown(page)) == 10
    assert page.is_disabled("#next")
    page.click("#previous")
    assert page.text_content("#shown") == "1–50 of 60"


def test_markup_in_text_labels_and_paths_stays_text(open_report):
    texts = [
        "</script><script>window.ran=1</script>",
        "<img src=x onerror='window.ran=1'>",
        '"><img src=x></title></option></select>',
        "<!--<script>",
        "&lt;{{ 7 * 7 }}\\u003c\u2028",
        "😀 שלום",
        "__proto__",
        "all",
        "items",
    ]
    comparisons = []
    for text in texts:
        gold = Doc(VOCAB, [text] * 3, ents=["O", f"B-{text}", "O"])
        comparisons.append(with_probs(compare(gold, gold.copy()), 0.5))
        comparisons.append(replace(comparisons[-1], predicted=[]))
    page = open_report(comparisons, name=texts[2])

    assert page.evaluate("window.ran") is None
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title() == f"Entity report: {texts[2]} on {texts[2]}"
    assert page.locator("code").all_text_contents().count(texts[2]) == 3
    for table in ("#labels > .scroll tbody", "#confusion thead", "#confusion tbody"):
        assert page.locator(f"{table} bdi").all_text_contents() == sorted(texts)
    assert page.locator("#label option").all_text_contents()[1:] == sorted(texts)
    for index, text in enumerate(sorted(texts), start=1):
        page.select_option("#label", index=index)
        assert page.locator("#rows mark").all_text_contents() == [text + text]
        assert page.text_content("#rows .predicted") == " ".join([text] * 3).rstrip()


def test_many_labels_and_a_huge_token_fit_the_window(open_report):
    comparisons = [compared(f"[a|LONG_LABEL_{number}]", "a") for number in range(40)]
    page = open_report([compared(f"[{'x' * 300_000}|X]", "x" * 300_000), *comparisons])
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert page.locator("#rows tr").first.bounding_box()["height"] < 200


def test_data_without_entities_or_errors_opens(open_report):
    page = open_report([compared("a b", "a b")])
    assert page.text_content("#shown") == "Nothing to show"


def test_overlapping_errors_each_get_a_row(open_report):
    gold, predicted = (Doc(VOCAB, words=["Bank", "of", "Lisbon", "shut"]) for _ in range(2))
    gold.ents = []
    gold.spans["sc"] = [Span(gold, 0, 3, "ORG"), Span(gold, 2, 3, "LOC")]
    predicted.spans["sc"] = [Span(predicted, 0, 4, "ORG"), Span(predicted, 2, 3, "PER")]
    predicted.spans["sc"].attrs["scores"] = [0.9, 0.8]
    page = open_report([compare(gold, predicted, "sc")])
    assert kinds_shown(page) == ["wrong boundary", "wrong label"]
    assert page.locator("#rows .gold mark").all_text_contents() == [
        "Bank of LisbonORG",
        "LisbonLOC",
    ]
    assert page.locator("#nesting tbody th").all_text_contents() == ["outer", "inner"]
