"""Template rendering, and the list of settings at the end of every page."""

import hashlib
import itertools
import json
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from ngramdb.attribution.checks import has_capped_probabilities, has_failed_check
from ngramdb.attribution.fitted import Fitted
from ngramdb.models.recipe import Recipe
from ngramdb.report.labels import format_number, format_probability, replace_invalid_characters
from ngramdb.version import __version__
from ngramdb.wording import format_count, format_truncated_list

_format_names = partial(format_truncated_list, max_count=60)


def render_page(
    template_name: str,
    context: dict[str, Any],
    fitted: Fitted,
    extra_settings: dict[str, str],
    command: str | None,
) -> bytes:
    """Return the page as UTF-8. It lists the settings of `fitted`, then `extra_settings`."""
    reference_authors = sorted(set(fitted.training_set.authors) - set(fitted.candidates))
    template = _create_environment().get_template(template_name)
    page = template.render(
        context,
        training_set=fitted.training_set,
        reference_authors=reference_authors,
        settings=_describe_settings(fitted, reference_authors) | extra_settings,
        command=command,
        version=__version__,
    )
    return replace_invalid_characters(page).encode()


def _create_environment() -> jinja2.Environment:
    """Return an environment for one page, in which an undefined variable is an error."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    chart_numbers = itertools.count(1)
    environment.filters["to_svg"] = lambda chart: chart.to_html(f"chart-{next(chart_numbers)}-")
    environment.filters |= {
        "format_number": format_number,
        "format_probability": format_probability,
        "format_count": format_count,
        "format_names": _format_names,
        "has_failed_check": has_failed_check,
        "has_capped_probabilities": has_capped_probabilities,
    }
    return environment


def _describe_settings(fitted: Fitted, reference_authors: list[str]) -> dict[str, str]:
    """Return the non-empty settings that are needed to reproduce the report, by label."""
    training_set = fitted.training_set
    manifest = json.dumps(
        [(document.author, document.name, document.digest) for document in training_set.documents]
    )
    sizes = [
        format_count(len(training_set.documents), "document"),
        format_count(len(training_set.authors), "author"),
        format_count(int(training_set.character_counts.sum()), "character"),
    ]
    normalization = ", ".join(training_set.normalize.enabled_options).replace("_", " ")
    settings = {
        "Program": f"ngramdb {__version__}",
        "Store": Path(training_set.store_name).name,
        "Known texts": ", ".join(sizes),
        "Their fingerprint": hashlib.sha256(manifest.encode()).hexdigest()[:16],
        "Only texts with": " and ".join(map(str, training_set.where)),
        "Candidates": _format_names(fitted.candidates),
        "Reference authors": _format_names(reference_authors),
        **_describe_recipe(fitted.recipe),
        "Normalisation": normalization or "none, beyond what the method does itself",
    }
    return {label: value for label, value in settings.items() if value}


def _describe_recipe(recipe: Recipe) -> dict[str, str]:
    """Return the fields that `recipe` specifies, and its resolved features, by label."""
    settings = {}
    for name, value in vars(recipe).items():
        if value is not None:
            label = name if name == "n" else name.replace("_", " ").capitalize()
            settings[label] = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    if not recipe.traits.fixed_features:
        settings["Features"] = recipe.description
        settings["Profile size"] = str(recipe.resolved_profile_size)
    return settings
