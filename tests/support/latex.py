"""Compiling exported LaTeX and BibTeX as an author would, on a page with a text block of 5.5 by 9 inches."""

import re
import shutil
import subprocess

import pytest


def compile_paper(folder, body, bibliography=""):
    """Fail on any error, on a line that is too wide and on a table that is too long. Return pdflatex's log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH.")

    # The paper loads only the packages that the export says it needs.
    packages = "\n".join(re.findall(r"^% Needs (.*)\.$", body, re.MULTILINE))
    if bibliography:
        (folder / "paper.bib").write_text(bibliography, "utf-8")
        body += r"\nocite{*}\raggedright\bibliographystyle{plain}\bibliography{paper}"

    preamble = rf"\documentclass{{article}}\setlength{{\textwidth}}{{5.5in}}\setlength{{\textheight}}{{9in}}{packages}"
    (folder / "paper.tex").write_text(f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n", "utf-8")

    pdflatex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    commands = [pdflatex, ["bibtex", "paper"], pdflatex] if bibliography else [pdflatex]
    for command in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]

    log = (folder / "paper.log").read_text(errors="replace")
    complaints = re.findall(r"Overfull.*|Float too large.*|Missing character.*", log)
    assert not complaints, complaints
    return log
