"""LaTeX: the prose of a document, without mathematics, citations, notes and floats."""

import logging
import re

lazy from pylatexenc import latex2text, latexwalker, macrospec

from ngramdb.readers.source import ExtractedText, Source

logging.getLogger("pylatexenc").addHandler(logging.NullHandler())

# These macros output none of the author's prose. The values are pylatexenc argument specs.
_DISCARDED_MACROS = {
    **dict.fromkeys(("cite", "citep", "citet", "parencite", "textcite", "autocite"), "*[[{"),
    **dict.fromkeys(("footcite", "citeauthor", "citeyear", "nocite", "includegraphics"), "*[[{"),
    **dict.fromkeys(("ref", "eqref", "pageref", "autoref", "cref", "Cref", "label", "url"), "*{"),
    **dict.fromkeys(("footnote", "thanks", "index", "input", "include", "author", "title"), "[{"),
    **dict.fromkeys(("bibliography", "bibliographystyle", "date", "pagestyle"), "{"),
    **dict.fromkeys(("citealp", "citealt", "Citet", "footnotetext", "todo", "marginpar"), "*[[{"),
    **dict.fromkeys(("thispagestyle", "pagenumbering", "selectlanguage", "caption"), "[{"),
    **dict.fromkeys(("email", "affiliation", "address", "institute", "keywords"), "[{"),
    **dict.fromkeys(("maketitle", "today"), ""),
    **dict.fromkeys(("epigraph", "markboth", "setcounter", "addtocounter", "fontsize"), "{{"),
    "addcontentsline": "{{{",
    "item": "[",
}
# These macros output their last argument.
_TEXT_MACROS = {
    **dict.fromkeys(("part", "chapter", "section", "subsection", "subsubsection"), "*[{"),
    **dict.fromkeys(("paragraph", "textsf", "texttt", "mbox", "underline"), "*[{"),
    **dict.fromkeys(("href", "textcolor", "hypertarget", "hyperlink", "foreignlanguage"), "{{"),
}
# The arguments of these environments only set the layout.
_LAYOUT_ENVIRONMENTS = {"minipage": "[[[{", "multicols": "{", "spacing": "{", "otherlanguage": "{"}
_DISCARDED_SOURCE = r"""(?x)
    \\iffalse\b(?s:.*?)(?:\\(?:fi|else)\b|\Z) | \\def\\\w++[#\d]*+\{(?:[^{}]|\{[^{}]*+\})*+\}
    | \\begin\{(minted|lstlisting|comment|Verbatim)\}(?s:.*?)(?:\\end\{\1\}|\Z)
    | [~ ](?=\\(?:paren|auto)?cite)  # Otherwise a space remains before the full stop."""
_DISCARDED_ENVIRONMENTS = (
    *("figure", "figure*", "table", "table*", "tabular", "tikzpicture"),
    *("longtable", "tabularx", "wrapfigure", "sidewaystable", "algorithm", "algorithmic"),
    *("displaymath", "math", "alignat", "alignat*", "flalign", "flalign*"),
    *("thebibliography", "verbatim", "Shaded"),
)


def read_latex(source: Source) -> list[ExtractedText]:
    """Return the prose in the document body of `source`."""
    body = _extract_document_body(source.decode_with_lf())
    if re.search(r"(?m)^[^%\n]*?\\(?:input|include)\b", body):
        source.notes.append("the files that it includes are not read with it")
    body = re.sub(_DISCARDED_SOURCE, "", body)
    text = _build_converter().latex_to_text(body, latex_context=_build_parser_context())
    return [ExtractedText(text=text.strip())]


def _extract_document_body(latex: str) -> str:
    """Return the document environment of `latex`, or all of it if there is none."""
    # Comment lines are removed first, as one may contain an unmatched delimiter.
    latex = re.sub(r"(?m)^[ \t]*%.*\n", "", latex)
    if start := re.search(r"(?m)^[^%\n]*?\\begin\{document\}", latex):
        return latex[start.end() :].partition("\\end{document}")[0]
    return latex


def _build_parser_context() -> macrospec.LatexContextDb:
    """Return the context that tells the parser each macro's and environment's arguments."""
    macros = [
        macrospec.MacroSpec(name, argument_spec)
        for name, argument_spec in (_DISCARDED_MACROS | _TEXT_MACROS).items()
    ]
    environments = [
        macrospec.EnvironmentSpec(name, argument_spec)
        for name, argument_spec in _LAYOUT_ENVIRONMENTS.items()
    ]
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category("prose", macros=macros, environments=environments, prepend=True)
    return context


def _build_converter() -> latex2text.LatexNodes2Text:
    """Return a converter from parsed LaTeX to text that outputs only prose."""
    macros = [latex2text.MacroTextSpec(name, "") for name in _DISCARDED_MACROS]
    macros += [
        latex2text.MacroTextSpec(name, f"%({len(argument_spec)})s")
        for name, argument_spec in _TEXT_MACROS.items()
    ]
    environments = [
        latex2text.EnvironmentTextSpec(name, discard=True) for name in _DISCARDED_ENVIRONMENTS
    ]
    context = latex2text.get_default_latex_context_db()
    context.add_context_category("prose", macros=macros, environments=environments, prepend=True)
    return latex2text.LatexNodes2Text(context, math_mode="remove")
