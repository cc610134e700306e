"""Text for papers, with every special character escaped."""

from collections.abc import Sequence

_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\u2013": "--", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def table(caption: str, head: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """With booktabs. All of its arguments are LaTeX already."""
    columns = "l" * text_columns + "r" * (len(head) - text_columns)
    first, *lines = (f"    {' & '.join(row)} \\\\" for row in (head, *rows))
    return "\n".join(
        [
            "% Needs \\usepackage{booktabs}.",
            "\\begin{table*}",
            "  \\centering\\small",
            f"  \\caption{{{caption}}}",
            f"  \\begin{{tabular}}{{{columns}}}",
            *("    \\toprule", first, "    \\midrule", *lines, "    \\bottomrule"),
            "  \\end{tabular}",
            "\\end{table*}\n",
        ]
    )
