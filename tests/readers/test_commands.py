"""Reading chat exports through the command line."""

from helpers import make_documents, make_store, make_writers, run_cli, run_cli_json


def format_chat(ash_message="One.", bo_message="Two."):
    """Return a WhatsApp export with a message from Ash, one from Bo, and an attachment."""
    return (
        f"14/03/21, 21:10 - Ash: {ash_message}\n"
        f"14/03/21, 21:11 - Bo: {bo_message}\n"
        "14/03/21, 21:12 - Bo: <Media omitted>"
    )


def test_dry_run_prints_samples_and_left_out_counts(write_file):
    result = run_cli("add", "s.db", write_file("chat.txt", format_chat()), "--dry-run")
    assert "Left out: 1 attachment." in result.stderr
    assert "Sample, chat.txt:2 by Bo: Two." in result.stderr


def test_export_preserves_metadata_and_reference_flag(write_file):
    write_file("chat.txt", format_chat())
    run_cli("add", "s.db", "chat.txt", "--author", "Bo", "--meta", "genre=a=b", "--reference")
    run_cli("documents", "s.db", "--export", "e.jsonl")
    run_cli("add", "t.db", "e.jsonl")
    [document] = run_cli_json("documents", "t.db")
    assert document["meta"] == {"date": "2021-03-14", "genre": "a=b"}
    authors = run_cli_json("authors", "t.db")
    assert [(record["author"], record["reference"]) for record in authors] == [("Bo", True)]
    assert "KEY=VALUE" in run_cli("add", "s.db", "chat.txt", "--meta", "genre").stderr


def test_questioned_chat_yields_one_result_per_writer(write_file):
    writers = make_writers()
    make_store(make_documents(writers), "s.db").close()
    write_file("chat.txt", format_chat(writers["A"](), writers["B"]()))

    def attribute_chat(*options):
        results = run_cli_json("attribute", "s.db", "chat.txt", *options)
        return [(result["text"], result["closest"]) for result in results]

    assert attribute_chat() == [("chat.txt (Ash)", "A"), ("chat.txt (Bo)", "B")]
    assert attribute_chat("--author", "Bo") == [("chat.txt (Bo)", "B")]
    assert [label for label, _ in attribute_chat("--raw")] == ["chat.txt"]
