"""A report request: validation of its arguments, and selection and writing of its page."""

from dataclasses import dataclass
from typing import Any

from ngramdb.attribution.fitted import ErrorHandler, Fitted
from ngramdb.document import Document
from ngramdb.errors import OptionError
from ngramdb.progress import show_elapsed_time
from ngramdb.report.files import AnyPath, check_report_path, write_atomically
from ngramdb.store.filters import FilterKwargs
lazy from ngramdb.report.claim_page import build_claim_context
lazy from ngramdb.report.page import render_page
lazy from ngramdb.report.sections import QuestionedTexts
lazy from ngramdb.report.store_page import build_store_context
lazy from ngramdb.report.texts_page import build_texts_context


@dataclass(frozen=True)
class Report:
    """A report on `documents`, on the `claim` that an author wrote them, or else on the store."""

    path: AnyPath
    documents: list[Document] | None
    claim: str | None
    closed: bool
    together: bool

    def validate(self, store_path: str, filters: FilterKwargs) -> FilterKwargs:
        """Validate the arguments before any fit, and return `filters` with the claim applied."""
        sources = [document.source for document in self.documents or [] if document.source]
        check_report_path(self.path, [store_path, *sources])
        if self.documents is None and (self.claim is not None or self.closed or self.together):
            raise OptionError("`claim=`, `closed=True` and `together=True` need questioned texts")
        if self.claim is None:
            return filters
        if self.closed or filters.get("candidates") is not None:
            raise OptionError(
                "a claim is tested against all other authors, so it takes neither `candidates=`"
                " nor `closed=True`; to exclude texts, use `where=`"
            )
        return filters | {"candidates": [self.claim]}

    @show_elapsed_time("Reporting")
    def write(self, fitted: Fitted, command: str | None, on_error: ErrorHandler) -> None:
        """Write the page, which quotes `command`. An invalid text is passed to `on_error`."""
        template_name, context = self._build_context(fitted, on_error)
        settings = {}
        if self.closed:
            settings["Closed list"] = "the author is taken to be a candidate"
        if self.together:
            settings["Together"] = "the texts are taken to be by one person"
        write_atomically(self.path, render_page(template_name, context, fitted, settings, command))

    def _build_context(self, fitted: Fitted, on_error: ErrorHandler) -> tuple[str, dict[str, Any]]:
        """Return the name of the template, and its variables."""
        if self.documents is None:
            return "store.html", build_store_context(fitted.training_set, fitted.recipe)
        questioned = QuestionedTexts(self.documents, self.together, on_error)
        if self.claim is None:
            return "texts.html", build_texts_context(fitted, questioned, self.closed)
        return "claim.html", build_claim_context(fitted, questioned, self.claim)
