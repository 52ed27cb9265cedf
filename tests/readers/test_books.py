"""Tests for Project Gutenberg books, TEI, container formats and other markup."""

import pytest

from ngramdb import limits, read_known, read_questioned
from ngramdb.errors import InputError

BOOK = "THE FERRY\n\nProduced by long habit, his gait was slow.\n\nEnd of the day."
LICENCE = "Invented terms stand here."


@pytest.mark.parametrize(
    ("prefix", "suffix"),
    [
        (
            "*** START OF THIS PROJECT GUTENBERG EBOOK THE\nFERRY ***\n\nProduced by A. Volunteer"
            " and the\nOnline Team\n\n[Illustration: A\nboat]",
            f"End of the Project Gutenberg EBook of The Ferry\n\n*** END OF THIS ***\n{LICENCE}",
        ),
        (
            "***START OF THE PROJECT GUTENBERG EBOOK THE FERRY***\n\nE-text prepared by A. V.\n\n"
            "Note: Project Gutenberg also has an HTML version.",
            f"***END OF THE PROJECT GUTENBERG EBOOK THE FERRY***\n{LICENCE}",
        ),
        (
            f"***START**THE SMALL PRINT!**FOR PUBLIC DOMAIN ETEXTS**START***\n{LICENCE * 500}\n"
            "*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*Ver.04.29.93*END*\n\nScanned by A. V.",
            "End of The Project Gutenberg Etext of The Ferry",
        ),
        ("*SMALL PRINT! Ver.04.29.93 FOR COPYRIGHT PROTECTED ETEXTS*END*", ""),
        (
            "*** START OF THE PROJECT GUTENBERG EBOOK, THE FERRY ***",
            f"*** END OF THE PROJECT GUTENBERG EBOOK, THE FERRY ***\n{LICENCE}\n"
            "*END THE SMALL PRINT! FOR PUBLIC DOMAIN EBOOKS*Ver.02/11/02*END*",
        ),
        ("*END*THE SMALL PRINT!*END*", "Ende dieses Projekt Gutenberg Etextes"),
    ],
)
def test_gutenberg_boilerplate_is_removed(write_file, prefix, suffix):
    header = (
        f"The Project Gutenberg Etext of The Ferry\n\n{LICENCE}\n\nTitle: Ferry\nAuthor: A. Ash"
    )
    write_file("a.txt", f"{header}\n\n{prefix}\n\n{BOOK}\n\n{suffix}\n".replace("\n", "\r\n"))
    [book] = read_known(["a.txt"]).documents
    assert (book.text.strip(), book.author, book.meta) == (BOOK, "A. Ash", {"title": "Ferry"})
    assert read_known(["a.txt"], "Ash").documents[0].author == "Ash"


def test_gutenberg_boilerplate_is_removed_from_html(read_single_text):
    page = """<section class="pg-boilerplate"><h2>The Project Gutenberg eBook</h2><div><span>
      *** START OF THE PROJECT GUTENBERG EBOOK THE FERRY ***</span></div></section><p>Produced by
      A. V.</p><p>One <span class="pagenum">[Pg 2]</span>two<a class="fnanchor">[1]</a></p>
      <div class="footnote">No</div><div>*** END OF THE PROJECT GUTENBERG EBOOK ***</div>No"""
    assert read_single_text("a.html", page) == "One two"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "I found it on Project Gutenberg.\r\nProduced by a press, it ended there.\r\n"),
        ("a.txt", "From: Ann\nTo: Bo\nSubject: lunch\n\nAt noon?"),
        ("a.txt", "From that day, at 9:30\nNote: we left."),
        ("a.txt", "HAMLET: To be.\nHORATIO: My lord?\n"),
        ("a.txt", "3/4/21, 09:10 - Went out.\n4/4/21, 09:10 - Came back.\n"),
        ("a.txt", "He wrote:\n3/4/21, 09:10 - Ash: One\nIt was his last.\nWe never met.\n"),
        ("a.txt", "2021-03-04 09:10:00 - INFO: started\n"),
        ("a.txt", "Results\nAnn 1 2\nAnd so we won.\n"),
        ("a.txt", "A poem\nOh . . .\n"),
        ("a.txt", "我读了《红楼梦》。"),
        ("a.txt", "1\n\nThe first chapter.\n"),
        ("a.txt", "[Enter Ann]\n{aside} So it goes -\nand goes--\non.\n"),
        ("a.py", "total = a-\nb\nab = 1\n"),
        ("a.py", '"""\n*** START OF THE PROJECT GUTENBERG EBOOK ***\n"""\n'),
        ("a.php", "<!DOCTYPE html><?php echo 1; ?>"),
        ("a.yml", "from: ann@example.com\nto: bo@example.com\nsubject: lunch\n"),
    ],
)
def test_prose_and_source_code_are_unchanged(read_single_text, name, content):
    assert read_single_text(name, content) == content


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Har-\r\n  bour, harbour", "Harbour, harbour"),
        ("well-\nknown", "well-known"),
        ("Anglo-\nSaxon, Anglo-Saxon", "Anglo-Saxon, Anglo-Saxon"),
        ("Ein-\nund Ausgang", "Ein-\nund Ausgang"),
        ("the sea-\nAnd then", "the sea-\nAnd then"),
        ("Fäh¬\nre па-\nром паром", "Fähre паром паром"),
        (
            "a-\nb " * 3 + "ab sea wall sea-\nwall har-\nbour",
            "ab " * 4 + "sea wall sea-wall harbour",
        ),
    ],
)
def test_line_end_hyphenation_is_removed(read_single_text, content, expected):
    assert read_single_text("a.txt", content) == expected


def make_tei(body, header=""):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc>{header}</fileDesc>'
        f"</teiHeader><text><body>{body}</body></text></TEI>"
    )


def tag_tokens(text):
    """Return `text` with each token in a <w> element."""
    return "\n".join(f"<w>{word}</w>" for word in text.split())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<castList><castItem>No</castItem></castList><p>One <stage>No</stage>two</p>", "One two"),
        ("<p>O<app> <rdg>no</rdg> <lem>ne</lem> <wit>A</wit> </app></p>", "One"),
        ("<p><app><rdgGrp><rdg>One</rdg><rdg>No</rdg></rdgGrp></app></p>", "One"),
        ('<p>One<app from="#a"><rdg>No</rdg></app></p>', "One"),
        ("<p>O<subst>\n<del>x</del>\n<add>ne</add>\n</subst></p>", "One"),
        ("<p>har-<lb/>\n<fw>2</fw><pb/>bour harbour</p>", "harbour harbour"),
        (
            '<p>har-\n<lb break="no"/>bour sea-<lb break="no"/>wall sea-wall</p>',
            "harbour sea-wall sea-wall",
        ),
        ("<div1><p>One</p></div1><div1>two</div1><div1>three</div1>", "One two three"),
        (tag_tokens('He said , " I ca n\'t ( yet ) . " Then'), 'He said, "I can\'t (yet)." Then'),
        (tag_tokens("„ Ja “ , sagt er . l' eau dit -il"), "„Ja“, sagt er. l'eau dit-il"),
        (tag_tokens("the boys ' boat and Ann 's"), "the boys' boat and Ann's"),
        (tag_tokens("' Don ' t , ' l ' eau"), "'Don't,' l'eau"),
        (tag_tokens("渡し 船 が 出た 。"), "渡し船が出た。"),
        (
            "<l>\n<w>O</w>\n<c> </c>\n<w>sea</w>\n<pc>—</pc>\n<w>go</w>\n<c> </c>\n<w>on</w></l>",
            "O sea—go on",
        ),
        (
            "<p><w>Oui</w> <pc>!</pc> <w>dit</w> <w>il</w> <w>bas</w><pc>.</pc></p>",
            "Oui ! dit il bas.",
        ),
        ('<p><w>du<w norm="de"/><w norm="le"/></w>\n<w>har<lb/>bour</w></p>', "du harbour"),
        ("<p><s>One.</s><s>Two.</s> <c>T</c>hree</p>", "One. Two. Three"),
        (tag_tokens("har-") + "<lb/>" + tag_tokens("bour harbour"), "harbour harbour"),
    ],
)
def test_tei_body_text_is_extracted(read_single_text, body, expected):
    assert " ".join(read_single_text("a.xml", make_tei(body)).split()) == expected


def test_tei_header_gives_author_and_metadata(write_file):
    header = """<titleStmt><title>The
      Ferry</title><author><persName><forename>Ann</forename><surname>Ash</surname></persName>
      <idno>Q1</idno></author></titleStmt><publicationStmt><date when="2020"/></publicationStmt>
      <sourceDesc><bibl type="firstEdition"><date>1851</date></bibl></sourceDesc>"""
    write_file("c/a.xml", make_tei("<p>One</p>", header))
    [book] = read_known(["c"]).documents
    assert (book.author, book.meta) == ("Ann Ash", {"title": "The Ferry", "date": "1851"})
    write_file(
        "c/b.xml", make_tei("<p>Two</p>", "<titleStmt><author>Anonymous</author></titleStmt>")
    )
    with pytest.raises(InputError, match=r"b\.xml: no author"):
        read_known(["c"])


def make_epub(**extra_members):
    """Return the archive members of an EPUB by Ash."""
    package = """<package xmlns:dc="d"><metadata><dc:creator>Ash</dc:creator></metadata><manifest>
      <item id="a" href="a%20a.xhtml"/><item id="b" href="../b.xhtml"/><item id="t" href="t.xhtml"/>
      <item id="n" href="n.xhtml" properties="nav"/></manifest><spine><itemref idref="n"/>
      <itemref idref="t"/><itemref idref="b"/><itemref idref="a"/></spine>
      <guide><reference type="title-page" href="t.xhtml"/></guide></package>"""
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="O/c.opf"/></container>',
        "O/c.opf": package,
        "O/a a.xhtml": '<p>two<span epub:type="pagebreak"/> three</p><p role="doc-endnote">No</p>',
        "b.xhtml": '<?xml version="1.0"?><html><head><title/></head><body><p>One</p></body></html>',
    } | extra_members


def test_epub_is_read_in_spine_order_unless_encrypted(read_author_texts):
    assert read_author_texts("a.epub", make_epub()) == [("Ash", "One\ntwo three")]
    encryption = {"META-INF/encryption.xml": '<e><CipherReference URI="b.xhtml"/></e>'}
    with pytest.raises(InputError, match="DRM"):
        read_author_texts("a.epub", make_epub(**encryption))


def test_odt_omits_notes_comments_and_hidden_text(read_single_text):
    content = """<d xmlns:t="t"><style t:name="H"><text-properties t:display="none"/></style><body>
      <text><t:tracked-changes><t:p>No</t:p></t:tracked-changes><t:h>One<t:s/>t<t:note>
      <t:p>No</t:p></t:note>wo</t:h><t:p>three<annotation><t:p>No</t:p></annotation>,<t:span
      t:style-name="H">No</t:span><t:line-break/>four</t:p></text></body></d>"""
    assert read_single_text("a.odt", {"content.xml": content}).split() == [
        "One",
        "two",
        "three,",
        "four",
    ]


def test_docx_omits_placeholders_and_hidden_styles(read_single_text):
    body = """<document><body><p><sdt><sdtPr><showingPlcHdr/></sdtPr><r><t>Click</t></r></sdt>
      <r><rPr><rStyle val="B"/></rPr><t>No</t></r><r><rPr><vanish val="0"/></rPr><t>One</t></r>
      </p></body></document>""".replace("\n      ", "")
    parts = {
        "_rels/.rels": '<r><l Type="x/officeDocument" Target="/word/document2.xml"/></r>',
        "word/document2.xml": body,
        "word/styles.xml": '<s><style styleId="A"><rPr><vanish/></rPr></style>'
        '<style styleId="B"><basedOn val="A"/></style></s>',
    }
    assert read_single_text("a.docx", parts) == read_single_text("no-suffix", parts) == "One"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.doc",
            rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0\fcharset204 T;}}{\header No}\f0 \'c4\'e0 "
            rb"{\v No {\b no}}\v no\v0 \u-10179?\u-8704?{\footnote No} a\cell b\row "
            rb'{\field{\*\fldinst{HYPERLINK "http://no"}}{\fldrslt{\ul link}}} '
            b"\xe4\xe0}",
            "Да 😀 a b link да",
        ),
        (
            "a.tex",
            r"\documentclass{a}\author{No}\begin{document}\maketitle\section*{One} ``Caf\'e'' $x$"
            r"\footnote{No}\citep[p]{no} \href{no}{two}\begin{figure}No\end{figure}\end{document}",
            "One “Café” two",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE no\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Ann>One &amp;\n\n"
            "second\n00:03.000 --> 00:04.000\n<00:03.500>two\n",
            "One & two",
        ),
        ("a.txt", "1\r\n00:00:01,000 --> 00:00:02,000\r\nOne\r\ntwo\r\n", "One two"),
        (
            "a.conllu",
            "".join(
                f"{word_id}\t{word}" + "\t_" * 8 + "\n"
                for word_id, word in [("1-2", "du"), (1, "de"), (2, "le"), (3, "sel")]
            ),
            "du sel",
        ),
        ("a.txt", "｜渡し舟《わたしぶね》が※［＃「さんずい」、1-2-3］出た。", "渡し舟が出た。"),
        (
            "a",
            "######OpenITI#\n#META#Header#End#\n### | باب\n# قال @QB@ نعم %~% لا",
            "باب قال نعم لا",
        ),
    ],
)
def test_markup_is_removed(read_single_text, name, content, expected):
    assert " ".join(read_single_text(name, content).split()) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("a.xml", "<rss><channel/></rss>", "WordPress"),
        ("a.html", '<div class="from_name">Ash</div>', "Telegram chat"),
        ("a.md", ">" * 300 + " One\n\nTwo", "nested 100 or more levels deep"),
        ("a.conll", "1\tOne\tNN\n", "line 1 must have 10 columns, got 3"),
        ("a.rtf", "One", "not an RTF file"),
        ("a.eml", "One", "it has no headers"),
        ("a.txt", "Ash_One\tBo_Two\nthe\t6.2\t4.5\nand\t3\t1e-04\n", "frequency table"),
        (
            "a.txt",
            " ".join(f'"w{index}"' for index in range(900)) + '\n"Ash_One"' + " 0.1" * 900,
            "frequency table",
        ),
        ("a.zip", {"b.zip": {"c.txt": "One"}}, "an archive inside an archive"),
        ("a.zip", b"PK\x03\x04 cut", "not a readable zip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unsupported_format_is_named_in_the_error(read_single_text, name, content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_single_text(name, content)


def test_archive_is_read_as_a_directory(write_file):
    members = {"c/Ann/a.txt": "One", "c/Bo/b.epub": make_epub(), "__MACOSX/c/._a": b"\0"}
    write_file("d/Cy/letters.zip", {"old/a.txt": "Two"})
    corpus = read_known([write_file("c.zip", members), "d"])
    assert [(document.author, document.name) for document in corpus.documents] == [
        ("Ann", "Ann/a.txt"),
        ("Bo", "Bo/b.epub"),
        ("Cy", "Cy/letters.zip:old:a.txt"),
    ]


def test_nested_documents_count_towards_the_archive_size_limit(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 20_000)
    book = make_epub(padding=" " * 12_000)
    assert read_questioned([write_file("a.zip", {"a.epub": book})]).documents
    with pytest.raises(InputError, match="unpacks to more than 20,000 bytes"):
        read_questioned([write_file("a.zip", {"a.epub": book, "b.epub": book})])
