"""Train the networks that ngramdb ships, and write one weight file for each.

`profile` stands for the profile scorer and the fusion network, and the name of a method for its
calibration. `ridge` is trained on the scores of the `profile` networks in the output directory.
"""

from pathlib import Path

from ngramdb.mlp import WEIGHTS_DIRECTORY
from ngramdb.models import METHODS
from scripts.datasets.corpora import build_argument_parser
from scripts.training import calibration, similarity
lazy from scripts.training import profile


def main() -> None:
    methods = [name for name, method in METHODS.items() if method.has_verdicts]
    names = ["profile", *methods, *similarity.TASKS]
    parser = build_argument_parser(__doc__)
    parser.prog = "scripts/train"
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=names,
        metavar="NAME",
        help="train only these networks: %(choices)s",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=WEIGHTS_DIRECTORY,
        metavar="DIRECTORY",
        help="write the weight files here (default: the package's weights/)",
    )
    parser.add_argument(
        "--left-out",
        type=Path,
        metavar="DIRECTORY",
        help="also train without each source, and write DIRECTORY/SOURCE/NAME.json",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="DIRECTORY",
        help="keep the similarity networks' training examples here, and reuse them",
    )
    arguments = parser.parse_args()
    for name in sorted(set(arguments.only or names), key=names.index):
        if name == "profile":
            profile.train_networks(arguments.corpora, arguments.output, arguments.left_out)
        elif name in methods:
            calibration.train_networks(
                arguments.corpora, name, arguments.output, arguments.left_out
            )
        else:
            similarity.train_network(
                arguments.corpora, name, arguments.output, arguments.left_out, arguments.cache
            )


if __name__ == "__main__":
    main()
