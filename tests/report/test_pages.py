import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jinja2
import pytest
from helpers import (
    SAMPLES,
    force_attributions,
    make_documents,
    make_store,
    make_writer,
    make_writers,
    run_cli,
)
from lxml import html
from pypdf import PdfReader

from ngramdb import Document, NgramdbError, ReasonCode, Recipe, __version__
from ngramdb.report import claim_page, store_page, texts_page
from ngramdb.report.page import render_page

MARKUP = '<script>document.title="ran"</script><img src="x.png"> {{ 7*7 }} &amp;'
HEBREW = "הלילה היה ארוך, והגשם ירד על העיר השקטה."
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def writers():
    return {"Ann": make_writer(0), f"Bo {MARKUP}": make_writer(1), "Ђура": make_writer(2)}


@pytest.fixture
def store(writers, tmp_path):
    with make_store(make_documents(writers), tmp_path / "s.db") as store:
        yield store


@pytest.fixture(scope="module")
def cohort_writers():
    return make_writers(8) | {MARKUP: make_writer(9)}


@pytest.fixture(scope="module")
def cohort_store(cohort_writers):
    """Yield a store with enough authors to test a claim."""
    with make_store(make_documents(cohort_writers, each=5)) as store:
        yield store


@pytest.fixture
def report_path(tmp_path):
    return tmp_path / "report.html"


def read_page(path):
    """Parse a page, and assert that it has no script, external resource or broken SVG link."""
    page = html.fromstring(path.read_bytes())
    assert not page.xpath("//script | //img | //link | //iframe | //*[@src]")
    assert all(link.startswith("#") for link in page.xpath("//@href"))
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert not page.xpath("//svg//style")
    for chart in page.xpath("//svg"):
        links = chart.xpath(".//@href | .//@clip-path")
        assert {link.split("#")[1].rstrip(")") for link in links} <= set(chart.xpath(".//@id"))
    return page


def read_page_text(path):
    return read_page(path).text_content()


def get_chart_titles(page):
    return page.xpath("//svg/@aria-label")


def get_table_rows(page, heading):
    rows = page.xpath(f"//h3[.='{heading}']/following-sibling::table[1]/tbody/tr")
    return [[cell.text_content() for cell in row] for row in rows]


def get_paragraphs(page):
    return [paragraph.text_content() for paragraph in page.xpath("//div[@class='text']/p")]


def get_settings(page):
    terms = page.xpath("//section[@class='settings']//dt")
    return {term.text: term.getnext().text_content() for term in terms}


def test_text_report_shows_the_whole_text_with_verdict_and_settings(store, writers, report_path):
    paragraphs = [writers["Ann"](300), MARKUP, SAMPLES["chinese"], HEBREW, writers["Ann"](200)]
    document = Document("\r\n\r\n".join(paragraphs), name=MARKUP)
    store.report(report_path, document)
    page = read_page(report_path)
    assert get_paragraphs(page) == paragraphs
    assert page.xpath("//mark[@class='for3']")
    assert page.xpath("//mark[@class='against3']")
    assert get_chart_titles(page) == ["The candidates", "What the lead is made of"]
    assert {"Ann", "Ђура"} < set(page.xpath("//svg//text/text()"))
    assert f"Bo {MARKUP}" in page.xpath("//svg//text/title/text()")
    assert page.findtext(".//h1/bdi") == MARKUP
    for expected in (store.attribute(document).reason, f"ngramdb {__version__}", "12 documents"):
        assert expected in page.text_content()


def test_long_text_is_shown_as_a_rolling_chart_and_passages(store, writers, report_path):
    store.report(report_path, writers["Ann"](30_000) + writers["Ђура"](8000))
    page = read_page(report_path)
    assert "Window by window" in get_chart_titles(page)
    assert 2 <= len(page.xpath("//div[@class='text']")) <= 3
    assert report_path.stat().st_size < 200_000


def test_all_texts_are_listed_and_the_first_twenty_explained(store, writers, report_path):
    failures = []
    documents = [Document(writers["Ann"](60), name="same") for _ in range(30)]
    store.report(report_path, [*documents, Document(" ", name="blank")], on_error=failures.append)
    page = read_page(report_path)
    assert len(page.xpath("//table[@id='verdicts']/tbody/tr")) == 30
    texts = [div.text_content().strip() for div in page.xpath("//div[@class='text']")]
    assert texts == [document.text for document in documents[:20]]
    assert len(failures) == 1
    assert "blank: the text is empty" in page.text_content()


@pytest.mark.parametrize("recipe", [Recipe("zecevic"), Recipe("delta"), Recipe("bayes", n=3)])
def test_settings_list_the_recipe_and_the_candidates(store, writers, report_path, recipe):
    store.report(report_path, writers["Ann"](2500), recipe, candidates=["Ann", "Ђура"])
    settings = read_page(report_path).xpath("//dd//text()")
    assert {recipe.method, recipe.description, "Ann; Ђура"} < set(settings)


def test_margin_from_topic_is_distinguished_from_margin_from_style(store, writers, report_path):
    store.report(report_path, writers["Ann"]())
    assert "not topic alone" in read_page_text(report_path)

    topic_words = " ".join(word for word in make_writer(0, "jqwxyz")().split() if len(word) > 5)
    store.add(f"{writers['Ann']()} {topic_words}", "Ann")
    store.report(report_path, f"{writers['Ђура'](150)} {topic_words}")
    assert "favours Ђура, so the lead may come from the topic" in read_page_text(report_path)


def test_mixed_authorship_has_no_single_author_and_no_shortlist(report_path):
    writers = make_writers(8)
    shortlist_label = "Shortlist"
    with make_store(make_documents(writers, length=900)) as store:
        text = writers["A"](5000) + " " + writers["B"](3000)
        assert store.attribute(text).reason_code == "mixed"
        store.report(report_path, text)
        page = read_page(report_path)
        assert page.xpath("string(//p[@class='finding'])").startswith("No single author")
        assert get_chart_titles(page)[0] == "Window by window"
        assert shortlist_label not in page.text_content()

        store.report(report_path, writers["A"](900))
        assert shortlist_label in read_page_text(report_path)


def test_report_shows_the_filter_the_shortlist_and_the_masked_check(report_path, monkeypatch):
    writers = make_writers(6)
    options = {"where": "author!=F", "candidates": ["A", "B"], "closed": True}
    with make_store(make_documents(writers)) as store:
        texts = [writers["A"](700), writers["A"](700)]
        store.report(report_path, texts, together=True, **options)
        page = read_page(report_path)
        assert store.attribute(texts, **options).reason in page.text_content()
        assert "Shortlist: A." in page.text_content()
        assert "(masked) agrees: A is closest" in page.text_content()
        assert sum("%" in caption for caption in page.xpath("(//svg)[1]//text/text()")) == 2
        settings = get_settings(page)
        assert settings["Candidates"] == "A; B"
        assert settings["Reference authors"] == "C; D; E"
        assert settings["Only texts with"] == "author!=F"
        assert {"Closed list", "Together"} < set(settings)
        assert get_paragraphs(page) == texts

        monkeypatch.setattr("ngramdb.models.masked_ridge.MAX_AUTHORS", 5)
        store.report(report_path, texts[0])
        expected = "was not asked, as there are too many candidates for it"
        assert expected in read_page_text(report_path)


def test_failed_check_shows_no_probability_and_no_agreement(store, writers, report_path):
    store.report(report_path, [store.texts("Ann")[0].text, writers["Ann"](900)])
    page = read_page(report_path)
    copy_row, original_row = page.xpath("//table[@id='verdicts']/tbody/tr")
    assert [cell.text_content() for cell in copy_row[3:]] == ["capped", "–"]
    assert "%" in original_row[3].text_content()
    assert "“Capped” means" in page.text_content()
    [section] = page.xpath("//section[@id='text-1']")
    assert not any("%" in caption for caption in section.xpath("(.//svg)[1]//text/text()"))
    for phrase in ("Shortlist", "agrees", "not topic alone"):
        assert phrase not in section.text_content()


def test_lone_candidate_has_no_probability(store, writers, report_path):
    store.report(report_path, [writers["Ann"](), writers["Ann"]()], candidates=["Ann"])
    page = read_page(report_path)
    assert page.xpath("//table[@id='verdicts']//th/text()") == ["Text", "Verdict", "Closest"]
    assert "over 99%" not in page.text_content()


def test_claim_on_a_copy_shows_no_agreement(cohort_store, cohort_writers, report_path):
    texts = [cohort_store.texts("B")[0].text, cohort_writers["A"](900)]
    cohort_store.report(report_path, texts, claim="A")
    copy_verdict, original_verdict = read_page(report_path).find_class("verdict")
    assert "masked" not in copy_verdict.text_content()
    assert "masked" in original_verdict.text_content()


@pytest.mark.parametrize("claim", [None, "A"])
def test_masked_method_with_a_failed_check_gives_no_opinion(
    cohort_store, cohort_writers, report_path, monkeypatch, claim
):
    text = cohort_writers["A"](900)
    result = cohort_store.verify(claim, text) if claim else cohort_store.attribute(text)
    masked_results = [replace(result, reason_code=ReasonCode.SINGLE_FEATURE, reason=MARKUP)]
    monkeypatch.setattr(texts_page, "_run_masked_check", lambda *_: (masked_results, ""))
    monkeypatch.setattr(claim_page, "_run_masked_check", lambda *_: masked_results)
    cohort_store.report(report_path, text, claim=claim)
    page_text = read_page_text(report_path)
    assert f"gives no second opinion, as a check of its own failed. {MARKUP}" in page_text
    assert "agrees" not in page_text


def test_dominated_batch_has_a_warning(store, writers, report_path, monkeypatch):
    monkeypatch.setattr(texts_page, "MAX_SECTIONS", 1)
    force_attributions(monkeypatch)
    author = f"Bo {MARKUP}"
    texts = [writers[author](900) for _ in range(12)]
    store.report(report_path, texts)
    warning = read_page(report_path).get_element_by_id("batch-warning").text_content()
    assert f"12 of the 12 texts are attributed to {author}." in warning

    store.report(report_path, texts[:5])
    assert not read_page(report_path).xpath("//*[@id='batch-warning']")


def test_shared_passage_is_struck_out(store, writers, report_path):
    passage = " ".join(store.texts("Ђура")[0].text.split()[14:42]).rstrip(".")
    text = f"{writers['Ann'](200)} {passage} {writers['Ann'](200)}"
    store.report(report_path, text)
    page = read_page(report_path)
    assert page.xpath("//div[@class='text']//del/text()") == [passage]
    assert page.xpath("string(//div[@class='text']/p)") == text


def test_store_report_lists_a_mislabeled_document_and_a_near_duplicate(store, writers, report_path):
    store.add(writers["Ђура"](400), "Ann", name="mislabeled")
    store.add(store.texts("Ann")[0].text + " The end.", "Ann", name="duplicate")
    store.report(report_path)
    page = read_page(report_path)
    expected = ["Text for each author", "Dendrogram", "Map of the documents", "Confusion matrix"]
    assert get_chart_titles(page) == expected
    assert get_table_rows(page, "Possibly mislabelled")[0][:3] == ["mislabeled", "Ann", "Ђура"]
    assert get_table_rows(page, "Duplicates and near copies") == [
        ["Ann0.txt by Ann", "duplicate by Ann", "near copy"]
    ]


def test_large_store_is_evaluated_on_a_sample(report_path, monkeypatch):
    monkeypatch.setattr(store_page, "_MAX_CROSS_VALIDATED_DOCUMENTS", 59)
    monkeypatch.setattr(store_page, "_SAMPLE_SIZE", 6)
    with make_store(make_documents(make_writers(3), each=20, length=60)) as store:
        store.report(report_path)
    assert "an even sample of 6 documents was attributed" in read_page_text(report_path)


def test_charts_show_a_subset_of_many_authors(report_path):
    writers = {f"writer {seed}": make_writer(seed) for seed in range(70)}
    with make_store(make_documents(writers, each=2, length=60)) as store:
        store.report(report_path)
    text = read_page_text(report_path)
    for phrase in ("Of 70 authors", "clustering of 56 authors", "t-SNE", "50 most confused of 70"):
        assert phrase in text


@pytest.mark.parametrize(("author_count", "has_accuracy"), [(1, False), (2, True)])
def test_store_report_gives_accuracy_only_for_several_authors(
    author_count, has_accuracy, report_path
):
    with make_store(make_documents(make_writers(author_count), each=6)) as store:
        store.report(report_path)
    text = read_page_text(report_path)
    assert ("right in cross-validation" in text) == has_accuracy
    assert ("There is no cross-validation" in text) != has_accuracy


@pytest.mark.parametrize("texts", [["One."], ["One.", "Two."], ["!", "?", "..."], ["a", "b", "c"]])
@pytest.mark.parametrize("author_count", [1, 2])
def test_minimal_stores_have_reports(texts, author_count, report_path):
    documents = [Document(text, "AB"[index % author_count]) for index, text in enumerate(texts)]
    with make_store(documents) as store:
        store.report(report_path)
        assert "Text for each author" in get_chart_titles(read_page(report_path))
        store.report(report_path, "?")
        assert "The candidates" in get_chart_titles(read_page(report_path))


@pytest.mark.parametrize(("true_author", "together"), [("A", False), ("B", False), ("A", True)])
def test_claim_report_matches_verify(
    cohort_store, cohort_writers, true_author, together, report_path
):
    texts = [cohort_writers[true_author](400) for _ in range(2 if together else 1)]
    cohort_store.report(report_path, texts, claim="A", together=together)
    page = read_page(report_path)
    result = cohort_store.verify("A", texts)
    assert page.xpath("//div[contains(@class, 'verdict')]/@class") == [f"verdict {result.verdict}"]
    assert get_chart_titles(page) == ["Where the text falls", "What the lead is made of"]
    ratio = f"log₁₀ = {result.log10_lr:+.2f}".replace("-", "−")
    for phrase in (result.reason, ratio, "Hypothesis 2", "Disguise can", "by 8 authors", "masked"):
        assert phrase in page.text_content()
    trial_counts = [int(row[1].text) for row in page.xpath("//table[@id='rates']/tbody/tr")]
    assert len(trial_counts) == 4
    assert trial_counts[0] + trial_counts[1] == trial_counts[2]


def test_masked_check_is_shown_only_for_a_tested_claim(cohort_store, cohort_writers, report_path):
    phrase = "blind to topic"
    cohort_store.report(report_path, cohort_writers["B"](), claim="A")
    assert phrase in read_page_text(report_path)

    stored_text = cohort_store.texts("B")[0].text
    cohort_store.report(report_path, stored_text, claim="A")
    assert phrase not in read_page_text(report_path)


def test_each_claim_has_a_section(cohort_store, cohort_writers, report_path):
    texts = [cohort_writers["A"](), cohort_store.texts("B")[0].text, "?"]
    cohort_store.report(report_path, texts, claim=MARKUP)
    page = read_page(report_path)
    assert len(page.xpath("//table[@id='verdicts']/tbody/tr")) == 3
    assert len(page.xpath("//p[@class='finding']")) == 3


@pytest.mark.parametrize(("author_count", "documents_per_author"), [(1, 3), (2, 3), (6, 2)])
def test_claim_report_states_that_cross_validation_was_skipped(
    author_count, documents_per_author, report_path
):
    with make_store(make_documents(make_writers(author_count), documents_per_author)) as store:
        store.set_meta({"work": "one"}, where="author!=Z")
        store.report(report_path, make_writer(0)(500), claim="A")
    assert "There is no cross-validation" in read_page_text(report_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": None}, "need questioned texts"),
        ({"closed": True}, "takes neither"),
        ({"candidates": ["A"]}, "takes neither"),
        ({"claim": "Z"}, "no author 'Z'"),
        ({"method": "delta"}, "can verify a claim"),
    ],
)
def test_invalid_claim_options_are_rejected(cohort_store, options, message, report_path):
    with pytest.raises(NgramdbError, match=message):
        cohort_store.report(report_path, **{"texts": "Some words.", "claim": "A"} | options)
    assert not report_path.exists()


@pytest.mark.parametrize("template_name", ["store.html", "texts.html", "claim.html"])
def test_undefined_template_variable_raises(cohort_store, template_name):
    with cohort_store.fitted() as fitted, pytest.raises(jinja2.UndefinedError):
        render_page(template_name, {}, fitted, extra_settings={}, command=None)


def test_report_never_overwrites_the_store_or_an_input(tmp_path):
    make_store(make_documents(make_writers(2)), tmp_path / "store.html").close()
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "text.html").write_text(f"<p>{make_writer(0)()}</p>")
    (tmp_path / "link.html").symlink_to(tmp_path / "texts" / "text.html")
    for name in ("store.html", "texts/text.html", "link.html"):
        original_content = (tmp_path / name).read_bytes()
        process = run_cli("report", "store.html", "texts", "-o", name, cwd=tmp_path)
        assert process.returncode == 1
        assert "choose another name" in process.stderr
        assert (tmp_path / name).read_bytes() == original_content


def test_failed_report_preserves_the_existing_file(store, report_path, monkeypatch):
    def raise_disk_full(path, target):
        assert path.stat().st_size
        raise OSError(28, "No space left on device")

    report_path.write_text("old")
    with pytest.raises(NgramdbError, match="empty"):
        store.report(report_path, " ")
    monkeypatch.setattr(Path, "replace", raise_disk_full)
    with pytest.raises(NgramdbError, match="No space"):
        store.report(report_path, "Some words.")
    assert report_path.read_text() == "old"
    assert {path.name for path in report_path.parent.iterdir()} == {"report.html", "s.db"}


def test_cli_writes_the_report_despite_an_invalid_text(store, writers, tmp_path, report_path):
    (tmp_path / "good.txt").write_text(writers["Ann"]())
    (tmp_path / "blank.txt").write_text("")
    process = run_cli("report", "s.db", "good.txt", "blank.txt", "-o", "report.html", cwd=tmp_path)
    assert process.returncode == 1
    assert "blank.txt" in process.stderr
    assert "ngramdb report s.db good.txt blank.txt -o report.html" in read_page_text(report_path)


def test_report_dependencies_are_imported_only_for_a_report():
    def list_imported_modules(imports):
        code = f"import sys, {imports}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    report_modules = {"ngramdb.report", "jinja2", "matplotlib"}
    assert report_modules <= list_imported_modules("ngramdb.report.page, ngramdb.report.chart")
    cli_modules = list_imported_modules("ngramdb, ngramdb.cli.explain")
    assert cli_modules.isdisjoint({*report_modules, "sklearn"})


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_browser_prints_markup_as_literal_text(store, writers, report_path, tmp_path):
    store.report(report_path, Document(f"{writers['Ann'](2500)}\n\n<b>not bold</b>", name="Писмо"))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-pdf-header-footer",
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--print-to-pdf={tmp_path / 'page.pdf'}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    subprocess.run(
        [CHROMIUM, *flags, report_path.as_uri()], check=True, capture_output=True, timeout=120
    )
    pdf = PdfReader(tmp_path / "page.pdf")
    page_texts = ["".join(page.extract_text().split()) for page in pdf.pages]
    assert pdf.metadata.title == "Authorship report: Писмо"
    assert "Писмо" in page_texts[0]
    assert "Thecandidates" in page_texts[0]
    assert "<b>notbold</b>" in "".join(page_texts)
    assert "Howtorepeatthis" in page_texts[-1]
