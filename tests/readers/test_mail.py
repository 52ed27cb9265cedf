"""Tests for mail: MIME, mailboxes, senders, quoted replies and signatures."""

from email.message import EmailMessage

import pytest

from ngramdb import ReadOptions, read_known, read_questioned
from ngramdb.errors import InputError

AUTHOR_TEXT = "The ferry left at six."
OTHER_TEXT = "Rain came early."


def make_message(
    body=AUTHOR_TEXT, sender="Ash Lee <Ash@example.com>", subtype="plain", **content_options
):
    message = EmailMessage()
    message["From"] = sender
    message["To"] = "desk@example.com"
    message["Subject"] = "Re: ferry"
    message["Date"] = "Tue, 3 Apr 2001 09:12:00 -0700"
    message.set_content(body, subtype, **content_options)
    return message


def make_mbox(*messages):
    return b"".join(
        b"From - Tue Apr  3 09:12:00 2001\n%b\n" % bytes(message) for message in messages
    )


ATTRIBUTIONS = [
    "On Tue, Apr 3, 2001 at 9:12 AM Birch <b@example.com> wrote:",
    "On Tue, Apr 3, 2001 at 9:12\u202fAM Birch Longname <\nb@example.com> wrote:",
    "On Tue, Apr 3, 2001 at 9:12 AM Birch Longname <b@example.com>\nwrote:",
    "On Tue, Apr 3, 2001 at 9:12 AM Birch Longname <b@example.com\n> wrote:",
    "On 04/03/2001 09:12 AM, Birch wrote:",
    "------On 04/03/2001 09:12 AM, Birch wrote-----",
    "Am 03.04.2001 um 09:12 schrieb Birch:",
    "Am Di., 3. Apr. 2001 um 09:12 Uhr schrieb Birch <\nb@example.com>:",
    "Le mar. 3 avr. 2001 à 09:12, Birch <b@example.com> a\nécrit\xa0:",
    "El mar, 3 abr 2001 a las 9:12, Birch (<b@example.com>) escribió:",
    "Op 3 apr. 2001 om 09:12 heeft Birch <b@example.com> het volgende geschreven:",
    "ti 3. huhtik. 2001 klo 9.12 Birch (b@example.com) kirjoitti:",
    "вт, 3 апр. 2001 г. в 09:12, Birch <b@example.com>:",
    "2001年4月3日(火) 9:12 Birch <b@example.com>:",
    "Birch <b@example.com> 于2001年4月3日周二 09:12写道：",
    "\u202bבתאריך יום ג׳, 3 באפר׳ 2001 ב-9:12 מאת Birch <b@example.com>:\u202c",
]
EMBEDDED_MESSAGE_HEADERS = [
    "-----Original Message-----\nFrom: Birch\nSent: Monday",
    "-----Ursprüngliche Nachricht-----",
    "----- Alkuperäinen viesti -----",
    "---------- Forwarded message ---------\nFrom: Birch <b@example.com>\nDate: Monday",
    "________________________________\nFrom: Birch\nSent: Monday\nTo: Ash\nSubject: ferry",
    "*From:* Birch [mailto:b@example.com]\n*Sent:* Monday\n*To:* Ash",
    "De\xa0: Birch\nEnvoyé\xa0: lundi\nÀ\xa0: Ash\nObjet\xa0: ferry",
    "От: Birch\nОтправлено: 3 апреля\nКому: Ash\nТема: ferry",
    "发件人: Birch\n发送时间: 2001年4月3日 9:12\n收件人: Ash\n主题: ferry",
    "Saatja: Birch <b@example.com>\nSaadetud: 3. aprill 2001 9:12\nAdressaat: Ash\nTeema: ferry",
    "Begin forwarded message:\n\nFrom: Birch <b@example.com>\nSubject: ferry",
    "---------------------- Forwarded by Ash Lee/HOU/ECT on 04/03/2001\n09:12 AM -----------",
    "Birch Oak@ECT\n04/03/2001 09:12 AM\nTo: Ash Lee/HOU/ECT@ECT\ncc:\nSubject: ferry",
    '"Birch" <b@example.com> on 04/03/2001 09:12:00 AM\nTo: Ash\ncc:\nSubject: ferry',
    "Birch Oak\n04/03/2001 09:12 AM\nPlease respond to birch\n\n\n\tTo: Ash\n\tcc:\n\tSubject: f",
]


@pytest.mark.parametrize(
    "attribution",
    [
        *ATTRIBUTIONS,
        "Birch wrote:",
        "In article <1@example.com> b@example.com (Birch)\nwrites:",
        "2001/4/3 Birch <b@example.com>",
        "Quoting Birch <b@example.com>:",
        "Anfang der weitergeleiteten Nachricht:",
    ],
)
def test_replies_above_between_and_below_quotations_are_kept(read_single_text, attribution):
    quotation = f"{attribution}\n\n> {OTHER_TEXT}\n>> {OTHER_TEXT}"
    body = f"One.\n\n{quotation}\nTwo.\n> {OTHER_TEXT}\n\nThree."
    assert read_single_text("a.eml", bytes(make_message(body))).split() == [
        "One.",
        "Two.",
        "Three.",
    ]


@pytest.mark.parametrize("header", ATTRIBUTIONS[:3] + ATTRIBUTIONS[4:] + EMBEDDED_MESSAGE_HEADERS)
def test_embedded_message_without_quote_prefixes_is_removed(read_single_text, header):
    assert (
        read_single_text("a.eml", bytes(make_message(f"{AUTHOR_TEXT}\n\n{header}\n\n{OTHER_TEXT}")))
        == AUTHOR_TEXT
    )


@pytest.mark.parametrize(
    "signature",
    [
        "-- \nAsh Lee\nA witty saying.",
        "--\nAsh Lee",
        "Sent from my iPhone",
        "Von meinem iPad gesendet",
        "iPhoneから送信",
        "Get Outlook for Android<https://example.com/get>",
        "Ash Lee\nHarbour Office\nTel. 713-555-0100",
        "_______________________________\nferry mailing list\nferry@example.com",
        "This e-mail is confidential and meant for the intended recipient. " * 3,
    ],
)
def test_signature_is_removed(read_single_text, signature):
    body = f"{AUTHOR_TEXT}\n\n{signature}\n\n{ATTRIBUTIONS[0]}\n> {OTHER_TEXT}"
    assert read_single_text("a.eml", bytes(make_message(body))) == AUTHOR_TEXT


@pytest.mark.parametrize(
    "body",
    [
        "On 3 May 1951 Auden wrote:\nthe sea is calm.\n\nI disagree.\n\nThanks,\nAsh",
        "The plan:\nFrom: London\nTo: Paris\nDate: 3 May 2001\n\nBring a coat.",
        "--- Agenda ---\nWhen: 3 May 2001, 10:30\nWhere: here\nContact: a@example.com\n\nCome.",
        "Write to b@example.com by 3 May 2001, 10:30.\nSay this:\nhello",
        "Sent from the office, by mail.\nFrom here on, 5 > 3.",
        "First part.\n--\n" + "The second part is as much mine as the first one." * 2,
    ],
)
def test_text_that_resembles_quoting_is_kept(read_single_text, body):
    assert read_single_text("a.eml", bytes(make_message(body))) == body


@pytest.mark.parametrize(
    "trailing_html",
    [
        f'<div class="gmail_quote"><div class="gmail_attr">On 3 Apr 2001 at 9:12, Birch\n&lt;<a>'
        f"b@example.com</a>&gt;\nwrote:<br></div><blockquote>{OTHER_TEXT}</blockquote></div>",
        f'<hr><div id="divRplyFwdMsg"><b>Von:</b> Birch<br><b>Betreff:</b> x</div><p>{OTHER_TEXT}',
        f'<div class="yahoo_quoted">{OTHER_TEXT}</div>',
        '-- <br><div class="gmail_signature">Ash</div>',
    ],
)
def test_html_quotations_and_signatures_are_removed(read_single_text, trailing_html):
    assert (
        read_single_text(
            "a.eml", bytes(make_message(f"<div>{AUTHOR_TEXT}</div>{trailing_html}", subtype="html"))
        )
        == AUTHOR_TEXT
    )


@pytest.mark.parametrize(
    ("body", "charset", "transfer_encoding"),
    [
        ("Le café était fermé.", "iso-8859-1", "quoted-printable"),
        ("Паром ушёл в шесть.", "koi8-r", "8bit"),
        ("Паром ушёл в шесть.", "utf-8", "base64"),
        ("渡し船は六時に出た。", "iso-2022-jp", "7bit"),
    ],
)
def test_mime_body_is_decoded_and_attachments_are_omitted(
    write_file, body, charset, transfer_encoding
):
    message = make_message(body, "Zoë <zoe@example.com>", charset=charset, cte=transfer_encoding)
    message.add_alternative("<p>No</p>", subtype="html")
    message.add_attachment("No", filename="no.txt")
    message.add_attachment(make_message(OTHER_TEXT))
    corpus = read_known([write_file("1.", bytes(message))])
    [document] = corpus.documents
    assert (document.author, document.text) == ("zoe@example.com", body)
    assert (document.meta, corpus.left_out["attachment"]) == ({"date": "2001-04-03"}, 2)


def test_mbox_is_split_only_at_separators(read_author_texts):
    first_message = make_message("One.\n\nFrom six to 9:30 we waited.\n>From then on, rain.")
    assert read_author_texts(
        "Inbox", make_mbox(first_message, make_message(OTHER_TEXT, "b at example.com (Birch)"))
    ) == [
        ("ash@example.com", "One.\n\nFrom six to 9:30 we waited.\nFrom then on, rain."),
        ("b@example.com", OTHER_TEXT),
    ]


def test_maildir_gives_delivered_messages(write_file):
    write_file("m/cur/1617440000.M1P2.host:2,S", bytes(make_message()))
    write_file("m/.Sent/cur/1617440001.M1P2.host", bytes(make_message(OTHER_TEXT, "b@example.com")))
    write_file("m/tmp/1617440002.M1P2.host", "Half a")
    write_file("m/dovecot-uidlist", "3 V1")
    assert [(document.author, document.text) for document in read_known(["m"]).documents] == [
        ("b@example.com", OTHER_TEXT),
        ("ash@example.com", AUTHOR_TEXT),
    ]


@pytest.mark.parametrize("author", ["ash@example.com", "Ash Lee", "ash"])
def test_author_selects_one_sender_across_files(write_file, author):
    paths = [
        write_file("c/1.eml", bytes(make_message())),
        write_file("c/2.eml", bytes(make_message(OTHER_TEXT, "b@x.org"))),
    ]
    for input_paths in (paths, ["c"]):
        documents = read_known(input_paths, author).documents
        assert [(document.author, document.text) for document in documents] == [
            (author, AUTHOR_TEXT)
        ]


def test_senders_are_never_merged(write_file):
    write_file("c/Cy/1.eml", bytes(make_message()))
    write_file("c/Cy/2.eml", bytes(make_message(OTHER_TEXT, "Ash Oak <b@x.org>")))
    for path, author in (("c", None), ("c/Cy", "Cy"), ("c/Cy", "Ash")):
        with pytest.raises(InputError, match=r"its writers: ash@example\.com, b@x\.org"):
            read_known([path], author)
    [document] = read_known(["c/Cy"], "Cy", ReadOptions(writer="b@x.org")).documents
    assert (document.author, document.text) == ("Cy", OTHER_TEXT)


def test_one_person_may_have_two_addresses(read_author_texts):
    content = make_mbox(make_message(), make_message("Two.", "Ash Lee <lee@x.org>"))
    assert read_author_texts("a.mbox", content, "A") == [("A", AUTHOR_TEXT), ("A", "Two.")]


def test_questioned_mbox_gives_one_text_per_sender(write_file):
    write_file(
        "a.mbox",
        make_mbox(make_message(), make_message(OTHER_TEXT, "b@x.org"), make_message("Two.")),
    )
    assert [
        (document.source, document.text) for document in read_questioned(["a.mbox"]).documents
    ] == [
        ("a.mbox (ash@example.com)", f"{AUTHOR_TEXT}\nTwo."),
        ("a.mbox (b@x.org)", OTHER_TEXT),
    ]


def test_wrapped_end_of_a_quoted_line_is_removed(read_single_text):
    quoted_line = "> Rain came early that year, and the barley lay flat in the fields by the"
    body = f"{quoted_line}\nriver.\n> Did it?\nIt did.\n> So."
    assert read_single_text("a.eml", bytes(make_message(body))) == "It did."


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_crlf_and_cr_line_endings_are_read(read_author_texts, line_end):
    assert read_author_texts("a", bytes(make_message()).replace(b"\n", line_end)) == [
        ("ash@example.com", AUTHOR_TEXT)
    ]


def test_mime_message_without_a_sender_is_read(read_single_text):
    assert (
        read_single_text("draft", f"MIME-Version: 1.0\nContent-Type: text/plain\n\n{AUTHOR_TEXT}")
        == AUTHOR_TEXT
    )
