"""The commands that change stored documents and authors: remove, rename, meta and reference."""

from typing import Annotated

from typer import Argument, Option

from ngramdb import Store
from ngramdb.cli.options import StorePath, Where, parse_key_values
from ngramdb.cli.output import print_message, print_messages
from ngramdb.wording import format_count

type DocumentNames = Annotated[
    list[str] | None, Argument(metavar="DOCUMENT", help="Document names.")
]
type DocumentAuthor = Annotated[
    str | None, Option(help="The documents' author; with no names, all of that author's.")
]


def remove_documents(
    db: StorePath, names: DocumentNames = None, author: DocumentAuthor = None
) -> None:
    """Remove documents or an author, leaving no trace in the file.

    Example: ngramdb remove novels.db emma.txt
    """
    with Store(db) as store:
        removed_count = store.remove(names or None, author=author)
        print_message(f"Removed {format_count(removed_count, 'document')}.")


def rename_author(
    db: StorePath,
    old_name: Annotated[str, Argument(metavar="OLD", help="The author's current name.")],
    new_name: Annotated[str, Argument(metavar="NEW", help="The new name.")],
    join: Annotated[bool, Option("--join", help="Join OLD to an existing author.")] = False,
) -> None:
    """Rename an author.

    Example: ngramdb rename novels.db "Currer Bell" "Charlotte Brontë"
    """
    with Store(db) as store:
        print_messages("Dropped, already there", store.rename(old_name, new_name, join=join))
    print_message(f"Renamed {old_name} to {new_name}.")


def set_metadata(
    db: StorePath,
    names: DocumentNames = None,
    author: DocumentAuthor = None,
    where: Where = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Give a key this value.")
    ] = None,
    unset: Annotated[list[str] | None, Option(metavar="KEY", help="Erase a key.")] = None,
) -> None:
    """Correct documents' metadata.

    Example: ngramdb meta novels.db emma.txt --set date=1815 --set genre=novel
    """
    values = dict.fromkeys(unset or []) | parse_key_values("--set", assignments)
    with Store(db) as store:
        changed_count = store.set_meta(values, names or None, author=author, where=where)
    print_message(f"Changed the metadata of {format_count(changed_count, 'document')}.")


def mark_references(
    db: StorePath,
    authors: Annotated[list[str], Argument(metavar="AUTHOR", help="Authors in the store.")],
    off: Annotated[bool, Option("--off", help="Make them candidates again.")] = False,
) -> None:
    """Make authors references, whom only --candidates makes candidates.

    Example: ngramdb reference novels.db Trollope Gaskell
    """
    with Store(db) as store:
        store.set_reference(authors, not off)
    role = "candidate" if off else "reference"
    print_message(f"Marked {format_count(len(authors), 'author')} as {role}.")
