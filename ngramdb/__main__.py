"""The entry point of `python -m ngramdb`."""

from ngramdb.cli import main

main()
