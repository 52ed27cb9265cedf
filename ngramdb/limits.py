"""The largest inputs that ngramdb accepts. docs/store.md lists them."""

MAX_TEXT_CHARACTERS = 100_000_000
MAX_N = 32
MAX_PROFILE_SIZE = 10_000_000
MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 400_000_000  # of a zip archive, which DOCX, xlsx, ODT and EPUB files are too
# The papers' methods stay within 2 GB up to these. docs/other-methods.md lists them.
MAX_PROFILE_ENTRIES = 10_000_000  # n-grams in all the candidates' profiles
MAX_WEIGHTS = 40_000_000  # candidates times features
MAX_SVM_AUTHORS = 1000  # its time grows with the square of their number
