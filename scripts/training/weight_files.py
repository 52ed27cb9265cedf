"""Where the trained networks are written, and with what provenance."""

from collections.abc import Iterable
from pathlib import Path

from ngramdb.mlp import FEATURE_VERSIONS, MLP, Provenance

SEED = 0  # The members of an ensemble have this seed and the following ones.
# Each group is left out together, because a fit for each source would take three times as long.
LEFT_OUT_GROUPS = (
    {"reuters", "serbian", "tweets"},
    {"novels", "drama", "emails", "japanese", "latin"},
    {"cmcc", "russian", "blogs", "fan fiction"},
)


def list_folds(
    output_directory: Path, left_out_directory: Path | None
) -> list[tuple[set[str], list[Path]]]:
    """Return the sources that each fit leaves out, and the directories that it is written to."""
    folds = [(set(), [output_directory])]
    for group in LEFT_OUT_GROUPS if left_out_directory else ():
        folds.append((group, [left_out_directory / source for source in group]))
    return folds


def save_network(network: MLP, directory: Path, name: str, sources: Iterable[str]) -> None:
    """Write `network`, trained on `sources`, where `load_network(name, directory)` reads it."""
    provenance = Provenance(
        seed=SEED, corpora=sorted(sources), feature_version=FEATURE_VERSIONS[name]
    )
    directory.mkdir(parents=True, exist_ok=True)
    network._replace(provenance=provenance).save(directory / f"{name}.json")
