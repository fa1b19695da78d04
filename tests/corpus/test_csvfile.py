"""Score tables as spreadsheets save them."""

import pytest

from probing.corpus.formats.score_tables import number, read_table
from probing.errors import InputError

PLAIN = "treebank,model,parser_las\nFR,bért,83.5\nKO,xlm,7\n"
SEMICOLONS = PLAIN.replace(",", ";")
ROWS = [("FR", "bért", 83.5), ("KO", "xlm", 7)]


def read(text, encoding="utf-8"):
    return read_table(text.encode(encoding), "scores.csv", ["treebank", "model", "parser_las"])


def rows(table):
    return [(row["treebank"], row["model"], number(table, row, "parser_las")) for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        "sep=;\n" + SEMICOLONS,
        PLAIN.replace(",", "\t"),
        PLAIN.replace("83.5", '"83,5"'),
        PLAIN.replace("83.5", "83.5 %"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\r\n"),
        "\n,,\n" + PLAIN.replace("\n", "\n\n,,\n"),
        PLAIN.replace("treebank,model,parser_las", "TREEBANK,Model,Parser LAS"),
        PLAIN.replace("é", "e\u0301"),
        "note,parser_las,model,treebank\nx,83.5,bért,FR\n,7,xlm,KO",
    ],
)
def test_ordinary_ways_to_save_a_table_give_the_same_rows_without_a_message(text):
    table = read(text)
    assert (rows(table), table.messages) == (ROWS, ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_give_the_same_rows(encoding):
    assert rows(read(PLAIN, encoding)) == ROWS


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Results, by model\n\n" + SEMICOLONS, 1),
        (PLAIN + "treebank,model,parser_las\n", 4),
        (PLAIN + "Measured in May,,\n", 4),
        (PLAIN + "Total,,90.5\n", 4),
        (PLAIN + "\nall,Average:,45.25\n", 5),
    ],
)
def test_titles_footnotes_and_totals_are_skipped_with_a_message(text, line):
    table = read(text)
    assert (rows(table), [message.line for message in table.messages]) == (ROWS, [line])


def test_a_model_whose_name_starts_like_a_total_is_a_row():
    assert rows(read(PLAIN.replace("xlm", "mean-bert")))[1] == ("KO", "mean-bert", 7)


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "–"])
def test_a_missing_value_is_none(cell):
    assert rows(read(PLAIN.replace("83.5", cell)))[0][2] is None


@pytest.mark.parametrize(("other", "value"), [("83,5", 1.234), ("83.5", 1234)])
def test_the_other_cells_settle_what_a_comma_means(other, value):
    assert rows(read(SEMICOLONS.replace("83.5", other).replace("7", "1,234")))[1][2] == value


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        (SEMICOLONS.replace("83.5", "1,234"), "may mean 1234 or 1.234", 2),
        (PLAIN.replace("83.5", "83,5"), "4 cells for 3 columns", 2),
        (PLAIN.replace("7", "#DIV/0!"), "not a number", 3),
        (PLAIN.replace("7", "inf"), "not a number", 3),
        (PLAIN.replace("bért", '"bért'), "quotation marks", 2),
        (PLAIN.replace("model", "name"), "no column model", 1),
        (PLAIN.replace("model", "model,Model"), "model twice", 1),
        (PLAIN.splitlines()[0], "no rows", 1),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, cause, line):
    with pytest.raises(InputError, match=f"scores.csv.*{cause}") as refusal:
        rows(read(text))
    assert refusal.value.line == line


GRID = "treebank,model,parser_las\nFR,a,80.1\nFR,b,70.4\nKO,a,60.0\nKO,b,51.0\n"


@pytest.mark.parametrize("more", ["FR,mean,66.0\nKO,mean,55.5\n", "Mean,a,31.0\nMean,b,32.0\n", "KO,SUM,9\n"])
def test_a_model_or_treebank_called_mean_is_a_row(more):
    table = read(GRID + more)
    assert [list(row.values()) for row in table.rows[4:]] == [line.split(",") for line in more.split()]
    assert ["do not sum up" in message.text for message in table.messages] == [True]


@pytest.mark.parametrize(
    "more",
    [
        "FR,mean,75.3\nKO,mean,55.5\n",
        "Mean,a,70\nMean,b,60.7\nMean,Mean,65.4\n",
        "all,total,261.5\n",
        "all,micro-average,62.0\n",
    ],
)
def test_rows_that_sum_up_a_treebank_a_model_or_the_table_are_skipped(more):
    table = read(GRID + more)
    assert rows(table) == rows(read(GRID))
    assert ["sums up" in message.text for message in table.messages] == [True]


@pytest.mark.parametrize("units", [",,-,-", ",,%,m", "-,-,LAS,"])
def test_a_row_of_units_is_skipped_with_a_note(units):
    table = read(PLAIN.replace("parser_las", f"parser_las,size\n{units}").replace("5\n", "5,1\n")[:-1] + ",2")
    assert (rows(table), [message.line for message in table.messages]) == (ROWS, [2])


@pytest.mark.parametrize("spelling", ["GREEK", "Greek.", "Ｇｒｅｅｋ"])
def test_two_spellings_of_a_name_are_one_with_a_note(command, tmp_path, spelling):
    (path := tmp_path / "scores.csv").write_text(
        f"treebank,model,probe_las,parser_las\n{spelling},mBERT,60.5,88.25\nGreek,XLM-R,62.1,89.75\n"
        "Greek,GreekBERT,66.4,91.5\nGreek,MiniLM,51.3,84.5\n"
        "Welsh,mBERT,50.5,78.25\nWelsh,XLM-R,49.1,79.75\nWelsh,MiniLM,41.3,70.5\n",
        "utf-8",
    )
    _, answer = command("correlate", "--csv", path)
    assert (answer["within"]["pairs_right"], answer["within"]["pairs"]) == (8, 9)
    assert f"The treebank {spelling!r} was read as 'Greek' (line 2)." in answer["notes"]


@pytest.mark.parametrize("first", ["seed", ""])
def test_the_mean_of_seeds_is_no_further_seed(first):
    text = f"{first},treebank,model,parser_las\n1,FR,a,80\n2,FR,a,82\nmean,FR,a,81\n1,FR,b,20\n1,KO,a,30\n"
    assert [score for *_, score in rows(read(text))] == [80, 82, 20, 30]
