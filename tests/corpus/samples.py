"""Small invented CoNLL-U texts for the tests of this folder."""

from probing.corpus.formats.conllu.reader import read_bytes


def row(number, form, head="_", relation="_"):
    return f"{number}\t{form}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_"


def block(*lines):
    return "\n".join(lines) + "\n\n"


def tree(*heads, stem="w", relation="dep"):
    """A sentence with these heads, valid or not."""
    return block(*(row(n, f"{stem}{n}", h, relation if h else "root") for n, h in enumerate(heads, 1)))


def distinct(count, stem="s", relation="dep"):
    return "".join(tree(2, 0, stem=f"{stem}{at}-", relation=relation) for at in range(count))


def read(text, **options):
    return read_bytes(text.encode(), "sample.conllu", **options)


def trees(sentences):
    return [(sentence.forms, sentence.heads, sentence.relations) for sentence in sentences]


GOOD = tree(2, 0, 2)  # four lines, with the blank one
RICH = block(
    "# newdoc",
    "# sent_id = rich-1",
    "# text = Zoë's cats don't",
    "1-2\tZoë's\t_\t_\t_\t_\t_\t_\t_\t_",
    "1\tZoë\tZoë\tPROPN\tNNP\tNumber=Sing\t3\tnmod:poss\t3:nmod:poss\t_",
    "2\t's\t's\tPART\tPOS\t_\t1\tcase\t1:case\t_",
    "3\tcats\tcat\tNOUN\tNNS\tNumber=Plur\t4\tnsubj\t5.1:nsubj\tGloss=two words",
    "4-5\tdon't\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No",
    "4\tdo\tdo\tAUX\tVBP\t_\t0\troot\t5.1:aux\t_",
    "5\tn't\tnot\tPART\tRB\t_\t4\tadvmod\t5.1:advmod\t_",
    "5.1\tbite\tbite\tVERB\tVB\t_\t_\t_\t0:root\t_",
)
