"""Detect the layout of a directory: the convention by which its paths name the authors."""

import re
from typing import NamedTuple

from ngramdb.readers.corpus import Corpus
from ngramdb.readers.files import InputFile, is_table

LAYOUTS = ("folders", "stylo", "faststylometry", "jgaap", "pan", "table", "writers")
TABLE_LAYOUTS = ("table", "jgaap")
# The values of `Corpus.layout`.
DESCRIPTIONS = {
    "folders": "a folder for each author",
    "stylo": "files named Author_Title",
    "faststylometry": "files named author_-_title",
    "jgaap": "a JGAAP manifest",
    "manifest": "a table of authors and files",
    "pan": "a PAN problem",
    "table": "a table with one text a row",
    "writers": "the writers that the files name",
}
NAME_SEPARATORS = {"faststylometry": "_-_", "stylo": "_"}
METADATA_FILE_NOTE = "skipped: not one of the texts"

# These directories are named after their content or a data split. The last five are stylo's.
_NON_AUTHOR_DIRECTORIES = {
    *("known", "unknown", "questioned", "train", "test"),
    *("cur", "new", "inbox", "sent", "texts", "txt", "data", "documents", "files"),
    *("corpus", "primary_set", "secondary_set", "reference_set", "test_set"),
}
_TOP_LEVEL_METADATA_NAME = (
    r"(?i)(readme|licen[cs]e|copying|citation|changelog|manifest|metadata)(\.\w+)?"
)
# In an author's directory, "Manifest" or "Copying" may be the title of a text.
_NESTED_METADATA_NAME = r"((?i:readme)|LICEN[CS]E)(\.\w+)?"
_PAN_METADATA_NAMES = ("truth.txt", "truth.json", "contents.json")


class DetectedLayout(NamedTuple):
    """A layout, and the error message to report if the files' contents do not confirm it."""

    layout: str
    ambiguity: str | None = None


def get_top_directory(file: InputFile) -> str | None:
    """Return the first directory in `file.name`, or None for a top-level file."""
    directory, slash, _ = file.name.partition("/")
    return directory if slash else None


def is_metadata_file(file: InputFile) -> bool:
    """Return whether `file` describes the corpus, as a README, a license or a manifest does."""
    if "/" in file.name:
        base_name = file.name.rpartition("/")[2]
        return base_name[0] in "rRL" and bool(re.fullmatch(_NESTED_METADATA_NAME, base_name))
    return is_table(file.name) or bool(re.fullmatch(_TOP_LEVEL_METADATA_NAME, file.name))


def parse_author(file: InputFile, layout: str) -> str | None:
    """Return the part of the base name of `file` before the separator of `layout`, if any."""
    base_name = file.name.rpartition("/")[2]
    author, separator, _ = base_name.partition(NAME_SEPARATORS[layout])
    return author if separator and author.strip() else None


def is_pan_problem(files: list[InputFile]) -> bool:
    """Return whether `files` have the structure of a PAN attribution problem."""
    directories = {directory for file in files if (directory := get_top_directory(file))}
    candidates = directories - {"unknown"}
    return any(file.name == "problem-info.json" for file in files) or (
        "unknown" in directories
        and bool(candidates)
        and all(re.fullmatch(r"candidate\d+", directory) for directory in candidates)
    )


def strip_root_directory(files: list[InputFile]) -> list[InputFile]:
    """Remove the one directory that contains all of an archive's `files` from their names.

    A directory without subdirectories is kept, because it may name the author.
    """
    top_directories = {get_top_directory(file) for file in files}
    if len(top_directories) > 1 or None in top_directories:
        return files
    stripped_files = [InputFile(path=file.path, name=file.name.partition("/")[2]) for file in files]
    return stripped_files if any("/" in file.name for file in stripped_files) else files


def exclude_auxiliary_files(files: list[InputFile]) -> list[InputFile]:
    """Keep only the messages of a maildir, and only the tweets of a Twitter archive."""
    # Substring tests on one string spare most directories a regex match for each file.
    all_names = "\n" + "\n".join(file.name for file in files)
    if "data/tweet" in all_names:
        tweet_files = [
            file for file in files if re.fullmatch(r"data/tweets?(-part\d+)?\.js", file.name)
        ]
        return tweet_files or files
    if not any(marker in all_names for marker in ("\ncur/", "/cur/", "\nnew/", "/new/")):
        return files
    matches = (re.fullmatch(r"(.*/|)(?:cur|new)/\d{9,}[._][^/]*", file.name) for file in files)
    maildirs = {match[1] for match in matches if match}

    def is_auxiliary(name: str) -> bool:
        directory = name[: name.rfind("/") + 1]
        return directory in maildirs or (
            directory.endswith("tmp/") and directory.removesuffix("tmp/") in maildirs
        )

    return [file for file in files if not is_auxiliary(file.name)]


def select_pan_verification_files(
    files: list[InputFile], corpus: Corpus, *, known: bool
) -> list[InputFile]:
    """Keep the known texts of each PAN verification problem if `known`, else its unknown.txt.

    Files outside such a problem are kept. Skipped files are noted in `corpus`.
    """
    problem_directories = {
        file.name.removesuffix("unknown.txt") for file in files if file.name.endswith("unknown.txt")
    }
    if problem_directories:
        matches = (re.fullmatch(r"(.*/|)known\d*\.txt", file.name) for file in files)
        problem_directories &= {match[1] for match in matches if match}
    if not problem_directories:
        return files
    selected_files = []
    for file in files:
        directory, slash, base_name = file.name.rpartition("/")
        is_known = base_name != "unknown.txt"
        if base_name in _PAN_METADATA_NAMES:
            corpus.add_note(file.path, METADATA_FILE_NOTE)
        elif directory + slash not in problem_directories or is_known == known:
            selected_files.append(file)
        elif known:
            corpus.add_note(file.path, "skipped: the questioned text of a PAN problem")
    return selected_files


def detect_layout(files: list[InputFile]) -> DetectedLayout:
    """Return the most likely layout of `files`. Authors are never inferred from base names."""
    if is_pan_problem(files):
        return DetectedLayout(layout="pan")
    text_files = [file for file in files if not is_metadata_file(file)]
    if not text_files:
        return DetectedLayout(layout="table")
    ambiguity = _describe_depth_ambiguity(text_files, files) or _describe_name_ambiguity(text_files)
    return DetectedLayout(layout="writers" if ambiguity else "folders", ambiguity=ambiguity)


def _describe_depth_ambiguity(
    text_files: list[InputFile], all_files: list[InputFile]
) -> str | None:
    """Return an error message with advice, unless all `text_files` are at author/file depth."""
    top_level_files = [file for file in text_files if "/" not in file.name]
    if len(top_level_files) == len(text_files):
        advice = suggest_author_options(text_files)
        if table_paths := [file.path for file in all_files if is_table(file.name)]:
            advice += f", or give {table_paths[0]} itself if it lists them"
        return f"it has files but no directory for each author; {advice}"
    if top_level_files:
        return (
            f"{top_level_files[0].name} is in no author's directory; use `layout='folders'` to skip"
            " such files, or `author=NAME` if one author wrote everything"
        )
    for file in text_files:
        if file.name.count("/") > 1:
            return (
                f"{file.name} is nested deeper than author/file; give the directory that contains"
                " the authors, use `layout='folders'` if the top-level directories are the authors,"
                " or `author=NAME` if one author wrote everything"
            )
    return None


def _describe_name_ambiguity(text_files: list[InputFile]) -> str | None:
    """Return an error message with advice if the top-level directories may not be authors."""
    directories = sorted({get_top_directory(file) or "" for file in text_files})
    has_several_authors = len(directories) == 1 and has_several_author_prefixes(text_files)
    for directory in directories:
        if has_several_authors or directory.lower() in _NON_AUTHOR_DIRECTORIES:
            pan_advice = "`layout='pan'` to skip it, " if directory == "unknown" else ""
            return (
                f"the directory '{directory}' may not be an author; use {pan_advice}"
                f"`layout='folders'` if it is; otherwise {suggest_author_options(text_files)}"
            )
    if all("_-_" in file.name for file in text_files):
        return (
            "directories and file names both name authors;"
            " use `layout='folders'` or `layout='faststylometry'`"
        )
    return None


def has_several_author_prefixes(files: list[InputFile]) -> bool:
    """Return whether most `files` are named Author_Title, not 1813_Title, with several authors."""
    prefixes = [parse_author(file, "stylo") or "" for file in files]
    authors = [prefix.casefold() for prefix in prefixes if prefix[:1].isalpha()]
    return 2 * len(authors) > len(files) and len(set(authors)) > 1


def suggest_author_options(files: list[InputFile]) -> str:
    """Return advice on the options that assign authors to `files`, the most likely first."""
    for layout in NAME_SEPARATORS:
        match_count = sum(bool(parse_author(file, layout)) for file in files)
        if 2 * match_count > len(files):
            return f"use `layout='{layout}'` for {DESCRIPTIONS[layout]}, or `author=NAME`"
    return "use `author=NAME`, or `layout=` if names or rows give the authors"
