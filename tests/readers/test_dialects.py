"""Tests for the format variants that specific programs and collections write, on invented text."""

import json

import pytest

from ngramdb import read_known, read_questioned
from ngramdb.errors import InputError

AUTHOR_TEXT = "The ferry left at six."
OTHER_TEXT = "Rain came early."
HEADER_TEMPLATE = "From: {}@example.com\nSubject: ferry\n\n"


@pytest.mark.parametrize(
    "footer",
    [
        "-------------- next part --------------\nAn HTML attachment was scrubbed...\nURL: <x>",
        "\t[[alternative HTML version deleted]]",
        "[Non-text portions of this message have been removed]",
        " <<Tides.xls>> << File: times.doc >> (See attached file: map.pdf)",
        "begin 644 boat.gif\n#86)C\n`\nend",
        "---\nChecked for viruses.\nhttps://example.com/",
        "Sent from my phone, please excuse typos.",
        "Outlook für iOS beziehen",
        f">>> Birch Oak 04/03/01 09:12AM >>>\n{OTHER_TEXT}",
        f"*----- Original Message -----*\n{OTHER_TEXT}",
        f"От: Birch\nОтправлено: 3 апреля 2001 г. 9:12\nКому: Ash\n\n{OTHER_TEXT}",
        "Birch Oak\nSent by: Elm\n04/03/2001 09:12 AM\nTo: "
        + "Ash/HOU@ECT,\n" * 30
        + f"cc:\nSubject: ferry\n\n{OTHER_TEXT}",
    ],
)
def test_text_appended_by_mail_software_is_removed(read_single_text, footer):
    assert (
        read_single_text("a.eml", f"{HEADER_TEMPLATE.format('ash')}{AUTHOR_TEXT}\n\n{footer}\n")
        == AUTHOR_TEXT
    )


@pytest.mark.parametrize(
    "quotation",
    [
        f"Birch (b@example.com) wrote:\n: {OTHER_TEXT}\n:\n: {OTHER_TEXT}",
        f"On 3 April 2001 at 09:12, Birch wrote:\n| {OTHER_TEXT}",
        f"Birch wrote:\n|> {OTHER_TEXT}",
        f'>>>>> "BO" == Birch Oak <b@example.com> writes:\n\n    BO> {OTHER_TEXT}',
        f'"Birch" <b@example.com> wrote in message\nnews:1@example.com...\n> {OTHER_TEXT}',
        f"Quoting Birch Oak (2001-04-03 09:12:00)\n> {OTHER_TEXT}",
        f"On Tuesday 03 April 2001, Birch\nOak wrote:\n> {OTHER_TEXT}",
    ],
)
def test_nonstandard_quoting_is_removed(read_single_text, quotation):
    assert (
        read_single_text("a.eml", f"{HEADER_TEMPLATE.format('ash')}{quotation}\n\n{AUTHOR_TEXT}\n")
        == AUTHOR_TEXT
    )


@pytest.mark.parametrize("body", ["-- I forwarded it.\n\nCome.", "Fares:\n| one | two |\nCome."])
def test_text_that_resembles_quote_prefixes_is_kept(read_single_text, body):
    assert read_single_text("a.eml", HEADER_TEMPLATE.format("ash") + body) == body


@pytest.mark.parametrize("separator", ["From -4127360091\n", "From \n", "From - \n"])
def test_mbox_is_split_at_separators_without_a_time(read_author_texts, separator):
    messages = [("a", AUTHOR_TEXT), ("b", OTHER_TEXT)]
    mbox = "".join(
        f"{separator}{HEADER_TEMPLATE.format(user)}{body}\n\n" for user, body in messages
    )
    assert read_author_texts("news.mbox", mbox) == [
        ("a@example.com", AUTHOR_TEXT),
        ("b@example.com", OTHER_TEXT),
    ]


@pytest.mark.parametrize(
    "system_message",
    ["ENCUESTA:\n¿Vamos?\nOPCIÓN: Sí (1 voto)\nOPCIÓN: No (0 votos)", "Bild weggelassen"],
)
def test_localized_whatsapp_system_messages_are_removed(read_author_texts, system_message):
    chat = f"14/3/21, 9:10 - Ash: {system_message}\n14/3/21, 9:11 - Ash: {AUTHOR_TEXT}\n"
    assert read_author_texts("chat.txt", chat) == [("Ash", AUTHOR_TEXT)]


def test_facebook_chat_with_only_photos_is_not_an_error(write_file):
    for name, fields in [("a", {"content": AUTHOR_TEXT}), ("b", {"photos": [{"uri": "boat.jpg"}]})]:
        message = {"sender_name": "Ash", "timestamp_ms": 1e12, **fields}
        chat = {"participants": [{"name": "Ash"}], "messages": [message]}
        write_file(f"inbox/{name}/message_1.json", json.dumps(chat))
    assert [document.text for document in read_known(["inbox"], "Ash").documents] == [AUTHOR_TEXT]


def make_tei(body, header=""):
    return (
        f"<TEI><teiHeader><fileDesc><titleStmt><author>Ash</author>{header}</titleStmt>"
        f"</fileDesc></teiHeader><text><body>{body}</body></text></TEI>"
    )


@pytest.mark.parametrize(
    "body",
    [
        f'<div type="edition"><p>{AUTHOR_TEXT}</p></div>'
        f'<div type="translation"><p>{OTHER_TEXT}</p></div>',
        "<p>The <name><reg>Dover [1.3,51.1]</reg>ferry</name> left at six.</p>",
        '<p>The <name><reg>ferry</reg></name> left at six.<bibl n="Od. 1.2">Od. 1.2</bibl></p>',
        f"<p>{AUTHOR_TEXT}</p><sound>A horn.</sound>",
    ],
)
def test_editorial_content_is_removed_from_tei_body(read_author_texts, body):
    assert read_author_texts("a.xml", make_tei(body, '<editor role="x">Elm</editor>')) == [
        ("Ash", AUTHOR_TEXT)
    ]


@pytest.mark.parametrize(
    "xml",
    [
        make_tei(f'<div type="translation"><p>{AUTHOR_TEXT}</p></div>'),
        make_tei(f"<p>{AUTHOR_TEXT}</p>", '<editor role="translator">Elm</editor>'),
    ],
)
def test_tei_translation_has_no_author(read_author_texts, xml):
    with pytest.raises(InputError, match="no author"):
        read_author_texts("a.xml", xml)


def test_dtd_is_neither_loaded_nor_required(read_single_text, write_file, tmp_path):
    dtd_uri = (tmp_path / write_file("tei.dtd", "<!not a DTD")).as_uri()
    doctype = f'<!DOCTYPE TEI SYSTEM "{dtd_uri}" [<!ENTITY % prose SYSTEM "{dtd_uri}"> %prose;]>'
    assert (
        read_single_text("a.xml", doctype + make_tei(f"<p>{AUTHOR_TEXT}</p>", "&fund.X;"))
        == AUTHOR_TEXT
    )
    with pytest.raises(InputError, match="not defined"):
        read_single_text("b.xml", doctype + make_tei("<p>&fund.X;</p>"))


def test_hyphenated_words_with_combining_accents_are_joined(read_single_text):
    assert (
        read_single_text("a.txt", "e\u0301te\u0301 e\u0301-\nte\u0301")
        == "e\u0301te\u0301 e\u0301te\u0301"
    )


def test_gutenberg_notes_are_removed(read_single_text):
    book = f"{AUTHOR_TEXT}\n" * 40
    notes = "[Footnote 1: Or [so] they say.]\n\nTranscriber's Notes:\n\nSlips were mended."
    content = f"*** START OF THE PROJECT GUTENBERG EBOOK X ***\n\nOne.[1] [2]\n{book}{notes}"
    assert read_single_text("a.txt", content) == f"One. [2]\n{book}"


def test_gutenberg_book_with_several_translators_has_no_author(read_author_texts):
    header = "Author: Ash\n\nTranslators: Elm\n\n*** START OF THE PROJECT GUTENBERG EBOOK X ***"
    with pytest.raises(InputError, match="no author"):
        read_author_texts("a.txt", f"{header}\n\n{AUTHOR_TEXT}")


def test_aozora_header_is_parsed_without_a_legend(read_author_texts):
    work = "渡し舟\n山田花子\n\n\u3000舟は六時に出た。\n\n底本：「全集」\n"
    assert read_author_texts("a.txt", work) == [("山田花子", "舟は六時に出た。")]


ODF_NAMESPACE = "urn:oasis:names:tc:opendocument:xmlns"
ROLL_UP_CAPTIONS = (
    "WEBVTT\n\n00:00.000 --> 00:01.000\nThe<00:00.500><c> ferry</c>\n\n"
    "00:01.000 --> 00:02.000\nThe ferry\nleft at six.\n\n00:02.000 --> 00:03.000\nleft at six.\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vtt", ROLL_UP_CAPTIONS),
        ("a.sbv", "0:00:00.000,0:00:01.000\nThe ferry\n\n0:00:01.000,0:00:02.000\nleft at six.\n"),
        ("a.sub", "{1}{25}The ferry|left at six.\n"),
        ("a.rtf", rf"{{\rtf1\ansi {{\listtext 1.\tab}}{AUTHOR_TEXT}}}"),
        (
            "a.html",
            f'<p>{AUTHOR_TEXT}<a class="sdfootnoteanc">1</a><p class="sdfootnote">{OTHER_TEXT}',
        ),
        ("a.html", f'<p class="toc"><a href="#one">Chapter 1</a></p><p>{AUTHOR_TEXT}'),
        (
            "a.fodt",
            f'<document xmlns="{ODF_NAMESPACE}">'
            f"<body><text><p>{AUTHOR_TEXT}</p></text></body></document>",
        ),
        ("a.tex", r"\hypertarget{x}{The} ferry \iffalse never \fi left at six~\citealp{key}."),
        ("a.tex", rf"\def\x{{\y{{a}}.}}\begin{{minipage}}[t]{{3cm}}{AUTHOR_TEXT}\end{{minipage}}"),
        (
            "a.tex",
            rf"{AUTHOR_TEXT}\addcontentsline{{toc}}{{part}}{{A}}"
            r"\begin{minted}{c}$\end{minted}",
        ),
    ],
)
def test_markup_from_converters_and_editors_is_removed(read_single_text, name, content):
    assert " ".join(read_single_text(name, content).split()) == AUTHOR_TEXT


@pytest.mark.parametrize(
    "cue", ["The ferry left<00:00.500> at six.", "The<00:00.200> ferry left<00:00.500> at six."]
)
def test_webvtt_inline_timestamps_are_not_cue_timings(read_single_text, cue):
    assert read_single_text("a.vtt", f"WEBVTT\n\n00:00.000 --> 00:01.000\n{cue}\n") == AUTHOR_TEXT


def test_rtf_with_unescaped_utf8_is_decoded(read_single_text):
    assert read_single_text("a.rtf", r"{\rtf1\ansi\ansicpg1252 Caf\'e9 “паром”}") == "Café “паром”"


@pytest.mark.parametrize(("name", "root"), [("a.fb2", "FictionBook"), ("a.xml", "PLAY")])
def test_unsupported_xml_root_is_rejected(write_file, name, root):
    with pytest.raises(InputError, match="is not read"):
        read_questioned([write_file(name, f"<{root}>{AUTHOR_TEXT}</{root}>")])
