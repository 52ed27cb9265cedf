"""The scikit-learn baseline of the benchmarks, as a command that pickles its model."""

import argparse
import json
import pickle
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC


def build_pipeline() -> Pipeline:
    vectorizer = TfidfVectorizer(
        analyzer="char", ngram_range=(3, 5), sublinear_tf=True, lowercase=False, min_df=2
    )
    return make_pipeline(vectorizer, LinearSVC(random_state=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fit", "predict"])
    parser.add_argument("model", type=Path, help="the pickle file")
    parser.add_argument("input", type=Path, help="a file, or a directory of author directories")
    arguments = parser.parse_args()
    paths = [arguments.input] if arguments.input.is_file() else sorted(arguments.input.glob("*/*"))
    texts = [path.read_text("utf-8") for path in paths]
    if arguments.action == "fit":
        pipeline = build_pipeline().fit(texts, [path.parent.name for path in paths])
        arguments.model.write_bytes(pickle.dumps(pipeline))
    else:
        y_pred = pickle.loads(arguments.model.read_bytes()).predict(texts)
        predictions = zip(paths, y_pred, strict=True)
        print(json.dumps([{"text": str(path), "closest": author} for path, author in predictions]))


if __name__ == "__main__":
    main()
