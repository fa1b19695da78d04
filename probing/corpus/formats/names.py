"""The formats that a user can name. They stand apart so that `--help` loads no reader."""

INPUTS = ("conllu", "tokens", "words", "text")  # what can be parsed
TOOLKITS = ("hopsparser", "stanza", "machamp")  # whose training files can be written
