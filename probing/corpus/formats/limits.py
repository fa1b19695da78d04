"""How much input is read. The largest UD treebanks have about 3.5 million words in 200,000 sentences."""

MAX_BYTES = 1024 * 2**20  # after unpacking
MAX_LINES = 10_000_000
MAX_LINE_BYTES = 2**20
MAX_SENTENCES = 1_000_000
MAX_WORDS = 2_000  # in a sentence
MAX_CHARACTERS = 2_000  # in a word
