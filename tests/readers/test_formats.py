"""Tests for text encodings, HTML, Markdown, TEI, DOCX, PDF and size limits."""

import io
import subprocess
import sys
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NumberObject, StreamObject

from ngramdb import limits
from ngramdb.readers import ReadOptions, read_questioned

FRENCH = "Le café était fermé, et la fenêtre donnait sur une cour où rien ne bougeait déjà."
RUSSIAN = "Вечером мы долго шли вдоль реки и говорили о том, что будет весной."
CZECH = "Večer jsme šli dlouho podél řeky a říkali si, že na jaře bude všechno lepší."

SKIP_UNREADABLE = ReadOptions(skip_unreadable=True)


def read_text(path, **options):
    corpus = read_questioned([path], ReadOptions(**options))
    assert corpus.unreadable == []
    return corpus.documents[0].text


def read_error(path, **options):
    """Return the reason why `path` is unreadable, without the path."""
    [error] = read_questioned([path], ReadOptions(**options, skip_unreadable=True)).unreadable
    return error.removeprefix(f"{path}: ")


@pytest.mark.parametrize("ascii_line_count", [0, 10_000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FRENCH, "utf-8-sig"),
        (RUSSIAN, "utf-16"),
        (FRENCH, "utf-16-be"),
        ("Nothing but ASCII in this one.", "utf-16-le"),
        (FRENCH, "windows-1252"),
        (RUSSIAN, "windows-1251"),
        (CZECH, "windows-1250"),
    ],
)
def test_encoding_is_detected(write_file, text, encoding, ascii_line_count):
    text = "The road went on and on without an end.\r\n" * ascii_line_count + text
    corpus = read_questioned([write_file("a.txt", text.encode(encoding))])
    assert corpus.documents[0].text == text
    assert corpus.notes == ([] if "utf-8" in encoding else [f"a.txt: read as {encoding}"])


def test_encoding_option_applies_only_to_non_utf8_files(write_file):
    assert read_text(write_file("a.txt", "Да".encode("cp866")), encoding="cp866") == "Да"
    assert read_text(write_file("a.txt", "Да"), encoding="cp866") == "Да"
    assert read_error(write_file("a.txt", b"caf\xe9"), encoding="utf-8").startswith(
        "not valid utf-8"
    )


def test_text_with_a_few_null_bytes_is_not_binary(write_file):
    text = "The road went on. " * 300 + "\0" * 20
    assert read_text(write_file("a.txt", text)) == text


def test_html_charset_declaration_is_used(write_file):
    page = '<html><head><meta charset="iso-8859-2"></head><body>Škoda</body></html>'
    assert read_text(write_file("a.html", page.encode("iso-8859-2"))) == "Škoda"


def test_html_visible_text_is_extracted(write_file):
    page = (
        "<title>No</title><style>p{}</style><h1>One</h1><p>T<b>w</b><!-- no -->o &amp; "
        "<script>no()</script>three<br>four<table><tr><td>five<td>six</table></html><p>seven"
    )
    assert read_text(write_file("a.html", page)) == "One\nTwo & three\nfour\nfive\nsix\nseven"


@pytest.mark.parametrize("tag", ["article", "main", "section"])
def test_html_without_a_body_tag_is_read(write_file, tag):
    page = f"<!doctype html><meta charset=utf-8><title>No</title><{tag}><p>One</p></{tag}><p>two"
    assert read_text(write_file("a.html", page)) == "One\ntwo"


def test_html_is_never_silently_truncated(write_file):
    corpus = read_questioned(
        [write_file("a.html", "<div>word " * 3000 + "end")], options=SKIP_UNREADABLE
    )
    assert corpus.unreadable or corpus.documents[0].text.endswith("end")


def test_markdown_is_rendered_to_text(write_file):
    content = (
        "---\ntitle: No\n---\n# One\n\nT**w**o [three](no.html)\nfour ![no](x.png)\n\n- five\n"
    )
    assert read_text(write_file("a.md", content)).split() == ["One", "Two", "three", "four", "five"]


@pytest.mark.parametrize("tag", ["title", "script", "STYLE", "textarea", "nav"])
def test_markdown_keeps_unclosed_tags_as_text(write_file, tag):
    content = f"A <{tag}> tag.\n\n<{tag}> *opens* and `</{tag}>` ends `<{tag}>`.\n\n"
    content += "<script>\nno()\n\nno()\n</script>\n\nEnd."
    expected = f"A <{tag}> tag.\n<{tag}> opens and </{tag}> ends <{tag}>.\nEnd."
    assert read_text(write_file("a.md", content)) == expected


@pytest.mark.parametrize("prefix", ["---\n# No\n", "---\n\n", "\n---\n", "---\r\n\r\n# No\r\n"])
def test_front_matter_after_a_comment_or_blank_line_is_removed(write_file, prefix):
    assert read_text(write_file("a.md", f"{prefix}title: No\n---\nOne")) == "One"


def test_prose_between_two_rules_is_not_front_matter(write_file):
    content = "---\n\n# One\n\nNote: two\n\n---\nthree"
    assert read_text(write_file("a.md", content)) == "One\nNote: two\nthree"


def test_markdown_footnotes_are_removed(write_file):
    content = "One[^1] two.[^b]\n\n[^1]: No\n[^b]: No, *no*.\n\n    No.\n\nThree."
    assert read_text(write_file("a.md", content)) == "One two.\nThree."


def test_tei_omits_header_front_matter_and_notes(write_file):
    content = """<!DOCTYPE TEI [<!ENTITY e "é">]><TEI xmlns="http://www.tei-c.org/ns/1.0">
      <teiHeader><title>No</title></teiHeader><text><front><p>No</p></front><body><head>One</head
      ><p>caf&e;<note>No</note> t<hi>w</hi>o <choice><sic>thre</sic> <corr>three</corr></choice>, fo
      <lb break="no"/>ur</p><l>five</l></body></text></TEI>"""
    assert read_text(write_file("a.xml", content)) == "One\ncafé two thre, four\nfive"


def test_external_and_exponential_xml_entities_are_rejected(write_file):
    write_file("other.txt", "Not this.")
    external = '<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>'
    nested = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(7))
    for content in (external, f'<!DOCTYPE a [<!ENTITY e0 "ha">{nested}]><a>&e7;</a>'):
        assert read_error(write_file("a.xml", content)).startswith("not a readable XML file")


def test_docx_includes_tables_and_accepts_tracked_changes(write_file):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "No"
    paragraph = document.add_paragraph("One\tt")._p
    for change in (
        "<w:del {}><w:r><w:tab/><w:delText>no</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>wo</w:t></w:r></w:ins>",
    ):
        paragraph.append(parse_xml(change.format(nsdecls("w"))))
    left_cell, right_cell = document.add_table(rows=1, cols=2).rows[0].cells
    left_cell.text = "three"
    right_cell.text = "four"
    document.add_paragraph("five")
    document.save("a.docx")
    assert read_text("a.docx") == "One\ttwo\nthree\nfour\nfive"


def make_pdf_dictionary(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def make_pdf(*pages, password=None, has_images=False):
    """Return the bytes of a PDF. Each of `pages` is a list of lines."""
    writer = PdfWriter()
    font = make_pdf_dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        page = writer.add_blank_page(300, 300)
        page[NameObject("/Resources")] = make_pdf_dictionary(Font=make_pdf_dictionary(F=font))
        if has_images:
            image = StreamObject()
            size = NumberObject(1)
            image.update(make_pdf_dictionary(Subtype=NameObject("/Image"), Width=size, Height=size))
            images = make_pdf_dictionary(I=writer._add_object(image))
            page["/Resources"].update(make_pdf_dictionary(XObject=images))
        content = StreamObject()
        operators = "".join(f"({line}) Tj 0 -14 Td " for line in lines)
        content.set_data(f"BT /F 12 Tf 10 280 Td {operators}ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(output := io.BytesIO())
    return output.getvalue()


def test_pdf_with_only_an_owner_password_is_read(write_file):
    assert (
        read_text(write_file("a.pdf", make_pdf(["Open to read."], password=""))) == "Open to read."
    )


def test_scanned_pdf_with_ocr_text_is_read(write_file):
    line = "The road went on. " * 20 + "End."
    assert (
        read_text(write_file("a.pdf", make_pdf([line], ["Fin."], has_images=True)))
        == f"{line}\nFin."
    )


def test_pdf_line_end_hyphenation_is_removed(write_file):
    write_file("a.pdf", make_pdf(["A harbour, a well-", "known har-", "bour", "town."]))
    assert read_text("a.pdf") == "A harbour, a well-known harbour\ntown."


@pytest.mark.parametrize(
    ("page_count", "add_margins"),
    [
        (2, lambda body, number: ["Ann Lee: Essays", *body, f"Page {number} of 2"]),
        (12, lambda body, number: ["Ann Lee" if number % 2 else f"Essays {number}", *body]),
        (12, lambda body, number: [*body, "Dawn" if number < 5 else "Dusk", f"- {number} -"]),
    ],
)
def test_pdf_running_headers_and_page_numbers_are_removed(write_file, page_count, add_margins):
    pages = [
        [f"{page_id} and {line_id}" for line_id in "stuvwxyz"]
        for page_id in "abcdefghijkl"[:page_count]
    ]
    write_file(
        "a.pdf",
        make_pdf(*(add_margins(body, number) for number, body in enumerate(pages, start=1))),
    )
    corpus = read_questioned(["a.pdf"])
    assert corpus.documents[0].text.split("\n") == [line for page in pages for line in page]
    assert "running heads" in corpus.notes[0]


@pytest.mark.parametrize(
    "pages",
    [
        [
            ["Yes." if page_id in "agm" else f"{page_id}?", f"{page_id}!"]
            for page_id in "abcdefghijklm"
        ],
        [[f"{page_id}?", "A refrain.", f"{page_id}!"] for page_id in "abcd"],
        [
            [f"Entry {index}.", f"Entry {index + 1}.", f"{page_id}!"]
            for index, page_id in enumerate("abcd")
        ],
        [["The same page."]] * 4,
    ],
)
def test_pdf_repeated_body_lines_are_kept(write_file, pages):
    assert read_text(write_file("a.pdf", make_pdf(*pages))) == "\n".join(map("\n".join, pages))


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("a.pdf", make_pdf([]), "a scanned PDF"),
        ("a.pdf", make_pdf(*[["Scanned with CamScanner"]] * 3, has_images=True), "a scanned PDF"),
        ("a.pdf", make_pdf(["Hidden"], password="key"), "an encrypted PDF"),
        ("a.pdf", b"%PDF-1.4 cut", "not a readable PDF"),
        ("a.docx", b"words", "not a readable DOCX"),
        ("a.docx", b"\xd0\xcf\x11\xe0\0\0", "encrypted"),
        ("a.doc", b"\xd0\xcf\x11\xe0\0\0", "a binary file of Word"),
        ("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a binary file"),
        ("a.txt", bytes(500), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_error_gives_the_cause(write_file, name, content, expected_error):
    assert read_error(write_file(name, content)).startswith(expected_error)


def test_size_limits_are_enforced(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 10)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 5000)
    with zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 5001)
    assert read_text(write_file("a.txt", "é" * 10)) == "é" * 10
    assert read_error(write_file("a.txt", "a" * 11)) == "longer than 10 characters"
    assert read_error(write_file("a.txt", "a" * 1001)) == "larger than 1,000 bytes"
    assert read_error("a.docx") == "unpacks to more than 5,000 bytes"


def test_corrupt_utf8_is_not_detected_as_another_encoding(write_file):
    damaged = "Ноћ је била тамна.\nИ дуга.".encode() + b"\x92"
    assert "line 2" in read_error(write_file("a.txt", damaged))


def test_utf16_byte_order_mark_overrides_the_encoding_option(write_file):
    assert read_text(write_file("a.txt", "Ноћ је тамна".encode("utf-16")), encoding="cp1251") == (
        "Ноћ је тамна"
    )


def test_tokenized_tei_with_dtd_entities_is_read(write_file):
    body = "<p><w>caf&eacute;</w><w>noir</w><pc>,</pc> &lt;3</p>"
    xml = f'<!DOCTYPE TEI.2 SYSTEM "tei2.dtd"><TEI.2><text><body>{body}</body></text></TEI.2>'
    assert read_text(write_file("a.xml", xml)) == "café noir, <3"


def test_tei_tokens_are_separated_across_elements(write_file):
    body = (
        "<s><w>I</w><w>saw</w><name><w>Ann</w></name><note>No</note><w>go</w></s>"
        "<s><w>She</w><w>r<hi>a</hi>n</w><pc>.</pc></s><s><w>Well</w>-<w>done</w></s>"
    )
    xml = f"<TEI><text><body><p>{body}</p></body></text></TEI>"
    assert read_text(write_file("a.xml", xml)) == "I saw Ann go She ran. Well-done"


def test_missing_path_does_not_prevent_reading_other_questioned_texts(write_file):
    corpus = read_questioned([write_file("a.txt", "here"), "gone.txt"], options=SKIP_UNREADABLE)
    assert (len(corpus.documents), len(corpus.unreadable)) == (1, 1)


@pytest.mark.parametrize(
    ("name", "content", "expected_parsers"),
    [
        ("a.eml", "From: ash@example.com\nSubject: ferry\n\nOne", []),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nOne\n", ["pysubs2"]),
        ("a.xml", "<a>One</a>", ["lxml"]),
    ],
)
def test_reader_imports_only_the_parser_that_it_needs(write_file, name, content, expected_parsers):
    script = f"import sys, ngramdb; ngramdb.read_questioned([{write_file(name, content)!r}])"
    script += "; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    parsers = ["lxml", "markdown_it", "pylatexenc", "pypdf", "pysubs2", "striprtf"]
    assert [parser for parser in parsers if parser in module_names] == expected_parsers
