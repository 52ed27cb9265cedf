import pytest
from helpers import (
    make_documents,
    make_store,
    make_vocabulary,
    make_writers,
    run_cli,
    run_cli_json,
    write_author_directories,
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("evaluating")
    authors = make_writers(3)
    make_store(make_documents(authors)[:-3], directory / "s.db").close()
    write_author_directories(directory / "texts", make_documents(authors, each=2))
    (directory / "list.txt").write_text(
        "\n".join(make_vocabulary("aabcdeefghiiklmnooprstuuv")[:50])
    )
    return directory


def test_evaluate_prints_metrics_and_saves_a_plot(directory):
    options = "--method bayes --features sequences --words function --function-words list.txt"
    [result] = run_cli_json(
        "evaluate", "s.db", "texts", *options.split(), "--sigma", 3, cwd=directory
    )
    assert result["texts"] == len(result["tested"]) == 6
    assert result["interval"][0] < result["accuracy"] <= result["interval"][1]
    stdout = run_cli("evaluate", "s.db", "--folds", 2, "--plot", "e.svg", cwd=directory).stdout
    assert "8 texts left out in 2 folds" in stdout and "untested        C" in stdout
    assert (directory / "e.svg").stat().st_size


@pytest.mark.parametrize("command", ["evaluate", "grid"])
def test_plot_does_not_overwrite_an_input(directory, command):
    (directory / "input.svg").write_text("A text.")
    process = run_cli(command, "s.db", "input.svg", "--plot", "input.svg", cwd=directory)
    assert "one of the inputs" in process.stderr
    assert (directory / "input.svg").read_text() == "A text."


def test_grid_prints_cells_and_saves_a_plot(directory):
    cells = run_cli_json("grid", "s.db", "texts", cwd=directory)
    assert len(cells) == 100
    assert {"n", "profile_size", "accuracy", "macro_f1", "paper_accuracy"} <= set(cells[0])
    process = run_cli("grid", "s.db", "-n", "2-3,5", "--profile-size", 50, "--csv", cwd=directory)
    assert len(process.stdout.splitlines()) == 4 and "Best: n = " in process.stderr
    stdout = run_cli("grid", "s.db", "texts", "--plot", "g.svg", cwd=directory).stdout
    assert "Table 1" in stdout and "Table 2" in stdout and "Best: n = " in stdout
    assert (directory / "g.svg").stat().st_size


def test_compare_prints_a_row_for_each_recipe(directory):
    options = "--method d1,bayes --features localmaxs --features sequences --words all"
    rows = run_cli_json("compare", "s.db", "texts", *options.split(), cwd=directory)
    assert [row["method"] for row in rows] == ["d1", "bayes"] * 2
    assert {row["disputed_texts"] for row in rows} == {6}


@pytest.mark.parametrize(
    "arguments",
    [
        "evaluate s.db --folds 0",
        "evaluate s.db --plot missing/e.svg",
        "evaluate s.db --method d1 --features sequences --words content --function-words no.txt",
        "grid s.db -n 5-3",
        "grid s.db --method ridge",
        "compare s.db --features letters",
        "compare s.db --method ridge --features localmaxs",
    ],
)
def test_invalid_input_prints_a_one_line_error(directory, arguments):
    process = run_cli(*arguments.split(), cwd=directory)
    assert process.returncode == 1 and len(process.stderr.splitlines()) == 1 and not process.stdout


@pytest.mark.parametrize("command", ["evaluate", "grid -n 3", "compare --method d1"])
def test_copies_of_stored_documents_are_excluded(tmp_path, command):
    documents = make_documents(make_writers(2), each=3)
    name, *options = command.split()
    make_store(documents[1:-1], tmp_path / "s.db").close()
    write_author_directories(tmp_path / "texts", documents)
    stderr = run_cli(name, "s.db", "texts", *options, cwd=tmp_path).stderr
    assert "Left out of the score" in stderr and "4 texts" in stderr
    stderr = run_cli(name, "s.db", "texts", "--keep-copies", *options, cwd=tmp_path).stderr
    assert "4 texts, which flatters" in stderr
    stderr = run_cli(name, "s.db", *options, cwd=tmp_path).stderr
    assert "Not grouped" in stderr and "wording" not in stderr


def test_compare_on_two_text_files_suggests_same(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(make_writers()["A"]())
    process = run_cli("compare", "a.txt", "b.txt", cwd=tmp_path)
    assert process.returncode == 1 and "ngramdb same" in process.stderr
