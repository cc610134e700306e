"""Text for papers, with every special character escaped."""

from collections.abc import Mapping, Sequence

_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\u2013": "--", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def table(
    caption: str,
    head: Sequence[str],
    rows: Sequence[Sequence[str]],
    text_columns: int,
    sections: Mapping[str, Sequence[Sequence[str]]] | None = None,
) -> str:
    """With booktabs. `sections` are further rows under their headings. All of its arguments are LaTeX already."""
    columns = "l" * text_columns + "r" * (len(head) - text_columns)
    lines = [_line(row) for row in rows]
    for heading, more in (sections or {}).items():
        lines += ["    \\midrule", _line([f"\\multicolumn{{{len(head)}}}{{l}}{{\\emph{{{heading}}}}}"])]
        lines += map(_line, more)
    return "\n".join(
        [
            "% Needs \\usepackage{booktabs}.",
            "\\begin{table*}",
            "  \\centering\\small",
            f"  \\caption{{{caption}}}",
            f"  \\begin{{tabular}}{{{columns}}}",
            *("    \\toprule", _line(head), "    \\midrule", *lines, "    \\bottomrule"),
            "  \\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def _line(cells: Sequence[str]) -> str:
    return f"    {' & '.join(cells)} \\\\"
