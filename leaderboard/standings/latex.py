"""Escaping text for LaTeX, and laying out a table in it."""

from collections.abc import Mapping, Sequence

_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": "--",
        "\n": " ",
    }
)


def escape(text: str) -> str:
    """Make plain text safe to put in a LaTeX document."""
    return text.translate(_ESCAPES)


def table(
    caption: str,
    head: Sequence[str],
    rows: Sequence[Sequence[str]],
    text_columns: int,
    sections: Mapping[str, Sequence[Sequence[str]]] | None = None,
) -> str:
    """Lay out a booktabs table. All text in the arguments must be LaTeX already.

    The first `text_columns` columns are aligned left, and the rest right. `sections` holds further rows by heading.
    """
    alignment = "l" * text_columns + "r" * (len(head) - text_columns)

    body = [_line(row) for row in rows]
    for heading, section_rows in (sections or {}).items():
        heading_cell = f"\\multicolumn{{{len(head)}}}{{l}}{{\\emph{{{heading}}}}}"
        body.append("    \\midrule")
        body.append(_line([heading_cell]))
        body.extend(_line(row) for row in section_rows)

    lines = [
        "% Needs \\usepackage{booktabs}.",
        "\\begin{table*}",
        "  \\centering\\small",
        f"  \\caption{{{caption}}}",
        f"  \\begin{{tabular}}{{{alignment}}}",
        "    \\toprule",
        _line(head),
        "    \\midrule",
        *body,
        "    \\bottomrule",
        "  \\end{tabular}",
        "\\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _line(cells: Sequence[str]) -> str:
    return f"    {' & '.join(cells)} \\\\"
