"""Whether a comparison is fair, measured on the store itself.

A score only says that a text is closer to one author than to the others. If the others differ from
the text in genre, period or spelling, any author of the text's own kind wins.
"""
