"""Tables as Markdown, in which every label stays the text that it is."""

import html
import re

from auf_bench.display.table import TextTable, one_line

# An underscore inside a word, and a bracket with no address after it, mean nothing.
_MARKUP = re.compile(r"[\\`*|~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:\[]|:(?=//)|(?<=www)\.")
_LIST_START = re.compile(r"^(\s*\d*)([-+=]|(?<=\d)[.)])(?=\s|$)")


def markdown_text(text: object) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", one_line(text)), quote=False)


def markdown_paragraph(text: object) -> str:
    return _LIST_START.sub(r"\1\\\2", markdown_text(text).strip())


def markdown_table(table: TextTable) -> str:
    """A heading, the note and the table, split where it is too wide for a page."""
    rows = [[markdown_text(cell) for cell in row] for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = f"**{rows[row][column]}**"
    header = [markdown_text(name) for name in table.header]
    rule = ["--:" if column in table.numeric else ":--" for column in range(len(header))]
    blocks = [
        "\n".join(f"| {' | '.join(row[c] for c in columns)} |" for row in [header, rule, *rows])
        for columns in table.blocks()
    ]
    parts = [f"## {markdown_text(table.title)}", markdown_paragraph(table.note), *blocks]
    return "\n\n".join(filter(None, parts))


def markdown_document(title: str, paragraphs: list[str], tables: list[TextTable]) -> str:
    parts = [f"# {markdown_text(title)}", *map(markdown_paragraph, paragraphs)]
    return "\n\n".join([*filter(None, parts), *map(markdown_table, tables)]) + "\n"
