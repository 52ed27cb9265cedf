"""Tests for chat exports and social media posts."""

import json

import pytest

from ngramdb import ReadOptions, read_known, read_questioned
from ngramdb.errors import InputError


def make_chat(timestamp, *entries):
    return "".join(f"{timestamp}{entry}\n" for entry in entries)


@pytest.mark.parametrize(
    "timestamp",
    [
        "3/14/21, 9:10\u202fPM - ",
        "14/03/2021, 9:10 p.\xa0m. - ",
        "14/03/2021 à 21:10 - ",
        "14.03.21, 9:10 abends - ",
        "14.3.2021 klo 21.10 - ",
        "14-03-2021 21:10 - ",
        "14.03.21 г., 21:10 ч. - ",
        "2021-03-14 21:10 - ",
        "2021/3/14 下午9:10 - ",
        "2021. 3. 14. 오후 9:10 - ",
        "١٤\u200f/٣\u200f/٢٠٢١، ٩:١٠ م - ",
        "[14.03.21, 21:10:05] ",
        "\u200e[3/14/21, 9:10:05 PM] ",
        "[2021-03-14, 21:10:05] ",
        "14/03/21 21:10:05: ",
        "[21:10, 14/03/2021] ",
    ],
)
def test_whatsapp_timestamp_is_parsed_in_each_locale(write_file, timestamp):
    entries = "Ash: One: two\nthree", "\u202a+44 7700 900123\u202c: Four", "Ash: Five", "Bo left"
    corpus = read_known(
        [write_file("chat.txt", make_chat(timestamp, *entries).replace("\n", "\r\n"))]
    )
    assert [(document.author, document.text, document.meta) for document in corpus.documents] == [
        ("Ash", "One: two\nthree\nFive", {"date": "2021-03-14"}),
        ("+44 7700 900123", "Four", {"date": "2021-03-14"}),
    ]


@pytest.mark.parametrize(
    "entry",
    [
        'Ash changed the subject to "Re: ferry"',
        "Messages and calls are end-to-end encrypted. Tap for more: here",
        "Crossing: \u200eNachrichten sind Ende-zu-Ende-verschlüsselt.",
        "Ash: <Medien ausgeschlossen>",
        "Ash: <Médias omis>",
        "Ash: <省略多媒體檔案>",
        "Ash: \u200eimagen omitida",
        "Ash: \u200e<attached: 00000042-PHOTO.jpg>",
        "Ash: Plan.pdf • \u200e3 Seiten \u200eDokument weggelassen",
        "Ash: IMG-20210314-WA0001.jpg (archivo adjunto)",
        "Ash: Plan.pdf (file attached)\nPlan.pdf",
        "Ash: location: https://maps.google.com/?q=1,2",
        "Ash: Se eliminó este mensaje.",
        "Ash: POLL:\nWhen?\nOPTION: six (1 vote)",
        "Ash: [13/03, 09:10] Bo: Pasted words",
    ],
)
def test_whatsapp_generated_text_is_removed(read_author_texts, entry):
    export = make_chat(
        "14/03/21, 21:10 - ", entry, "Ash: One <This message was edited>", "Ash: <3 two"
    )
    assert read_author_texts("chat.txt", export) == [("Ash", "One\n<3 two")]


def test_whatsapp_caption_is_kept(read_author_texts):
    entries = "Ash: IMG-1.jpg (file attached)\nOne", "Ash: Two \u200eimage omitted"
    assert read_author_texts("chat.txt", make_chat("14/03/21, 21:10 - ", *entries)) == [
        ("Ash", "One\nTwo")
    ]


@pytest.mark.parametrize(
    ("dates", "expected_date"),
    [
        (["3/4/21", "5/4/21"], None),
        (["9/3/21", "1/4/21"], "2021-04-01"),
        (["4/4/21"], "2021-04-04"),
    ],
)
def test_date_is_stored_only_if_its_field_order_is_unambiguous(write_file, dates, expected_date):
    write_file("chat.txt", "".join(f"{date}, 09:10 - Ash: On {date}\n" for date in dates))
    corpus = read_known(["chat.txt"])
    assert corpus.documents[-1].meta.get("date") == expected_date
    assert bool(corpus.notes) == (expected_date is None)


def test_one_sender_is_selected_and_senders_are_not_merged(
    write_file, read_author_texts, read_single_text
):
    export = make_chat("14/03/21, 21:10 - ", "Ash Lee: One", "Bo: Two", "Cy: <Media omitted>")
    assert read_author_texts("chat.txt", export, "Ash") == [("Ash", "One")]
    assert read_single_text("chat.txt", export, writer="Bo") == "Two"
    assert [document.text for document in read_questioned(["chat.txt"]).documents] == ["One", "Two"]
    assert read_single_text("chat.txt", export, raw=True) == export
    assert read_author_texts("chat.txt", export, "Cy") == []
    with pytest.raises(InputError, match="Ash Lee, Bo, Cy"):
        read_known(["chat.txt"], "Di")


def test_zipped_chat_omits_attached_files(write_file):
    export = make_chat("[14.03.21, 21:10:05] ", "Ash: One", "Bo: Two", "Bo: <attached: 2.rtf>")
    write_file("Chat.zip", {"1.jpg": b"\xff\xd8\0", "2.rtf": r"{\rtf1 No}", "_chat.txt": export})
    for author, expected in ((None, ["One", "Two"]), ("Ash", ["One"])):
        corpus = read_known(["Chat.zip"], author)
        assert [document.text for document in corpus.documents] == expected
        assert corpus.left_out["attached file"] == 2


def test_telegram_keeps_only_the_text_of_each_account(read_author_texts):
    def make_entry(text, account_id="user1", **extra_fields):
        entry = {"type": "message", "date": "2021-03-14T21:10:05", "from": "Ash", "text": text}
        return entry | {"from_id": account_id} | extra_fields

    messages = [
        {"type": "service", "actor": "Ash", "action": "pin_message", "text": ""},
        make_entry(
            [{"type": "blockquote", "text": "No"}, "One ", {"type": "italic", "text": "two"}]
        ),
        make_entry("No", forwarded_from="Bo"),
        make_entry("", photo="a.jpg"),
        make_entry("Three", "user2"),
    ]
    account_export = {"about": "Here is the data you requested. Telegram", "chats": {"list": []}}
    account_export["chats"]["list"].append({"messages": messages})
    for export in ({"name": "Crossing", "messages": messages}, account_export):
        assert read_author_texts("result.json", json.dumps(export)) == [
            ("Ash (user1)", "One two"),
            ("Ash (user2)", "Three"),
        ]


def test_facebook_and_instagram_exports_are_decoded(read_author_texts):
    def make_mojibake(text):
        return text.encode().decode("latin-1")

    contents = ["Déjà 😀", "Zoë sent an attachment.", "Liked a message", None, "Zoë is me"]
    messages = [
        {"sender_name": make_mojibake("Zoë Lee"), "timestamp_ms": 1000 - index}
        | ({"content": make_mojibake(content)} if content else {"photos": []})
        for index, content in enumerate(contents)
    ]
    export = {"participants": [{"name": "Bo"}], "messages": messages}
    assert read_author_texts("message_1.json", json.dumps(export)) == [
        ("Zoë Lee", "Zoë is me\nDéjà 😀")
    ]
    message = {"senderName": "Bo", "text": "Déjà", "timestamp": 1, "type": "text"}
    encrypted = {"participants": ["Bo"], "threadName": "Bo_1", "messages": [message]}
    assert read_author_texts("Bo_1.json", json.dumps(encrypted)) == [("Bo", "Déjà")]
    posts = [{"timestamp": 1, "data": [{"post": make_mojibake("Déjà")}, {"update_timestamp": 1}]}]
    assert read_author_texts("your_posts_1.json", json.dumps(posts), "A") == [("A", "Déjà")]


def test_reddit_quotations_and_deleted_posts_are_removed(read_author_texts):
    table = (
        "author,subreddit,body\n"
        'ash,ferries,"&gt; No\nno\n\nSee [this](https://example.com) &amp; &gt;!that!&lt;"\n'
        "[deleted],ferries,No\nbo,ferries,[removed]\nbo,ferries,Two\n"
    )
    assert read_author_texts("c.csv", table) == [("ash", "See this & >!that!<"), ("bo", "Two")]
    assert read_author_texts("c.csv", table, "bo") == [("bo", "Two")]
    assert len(read_author_texts("c.csv", table, raw=True)) == 4


def test_ordinary_table_is_not_cleaned(read_author_texts):
    row = {"author": "[deleted]", "text": "&gt; cafÃ© har-\nbour harbour"}
    assert read_author_texts("t.jsonl", json.dumps(row)) == [tuple(row.values())]


def test_twitter_archive_gives_tweets_with_dates(write_file):
    tweet = {
        "full_text": "Salt &amp; tar https://t.co/a1",
        "created_at": "Tue Apr 03 09:12:00 +0000 2018",
    }
    script = f"window.YTD.tweets.part0 = {json.dumps([{'tweet': tweet}])}"
    write_file(
        "t.zip", {"data/tweets.js": script, "data/like.js": "window.YTD.like", "a.html": "No"}
    )
    [document] = read_known(["t.zip"], "A").documents
    assert (document.text, document.meta) == ("Salt & tar", {"date": "2018-04-03"})


def test_questioned_table_is_filtered_by_writer(write_file):
    write_file("t.csv", "author,text\nAsh,One\nBo,Two\n")
    corpus = read_questioned(["t.csv"], ReadOptions(writer="Bo"))
    assert [document.text for document in corpus.documents] == ["Two"]


def test_chat_with_mostly_system_messages_is_detected(read_author_texts):
    export = make_chat("14/03/21,\xa021:10\xa0-\xa0", *["Bo joined"] * 20, *["Ash: One"] * 3)
    assert read_author_texts("a.txt", export) == [("Ash", "One\nOne\nOne")]


def test_reddit_user_export_and_mixed_dump_are_read(read_author_texts):
    assert read_author_texts("comments.csv", "id,subreddit,body\n1,ferries,One\n", "A") == [
        ("A", "One")
    ]
    rows = [{"author": "ash", "subreddit": "f", key: key} for key in ("body", "selftext")]
    assert read_author_texts("r.json", json.dumps(rows)) == [("ash", "body"), ("ash", "selftext")]


def test_chat_attachments_are_limited_to_its_directory(write_file):
    write_file("c/Ash/chat.txt", make_chat("14/03/21, 21:10 - ", "Ash: Read essay.txt"))
    write_file("c/Bo/essay.txt")
    assert [document.author for document in read_known(["c"]).documents] == ["Bo", "Ash"]
