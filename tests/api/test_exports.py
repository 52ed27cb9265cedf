"""Result fields are public: `--json` writes them from `vars()`."""

import dataclasses

import pytest

import ngramdb

RESULT_FIELDS = {
    "Added": "documents authors replaced skipped notes updated",
    "Attribution": "text closest verdict author probability reason copy_of candidates"
    " shortlist reason_code",
    "AuthorInfo": "author documents characters reference",
    "AuthorResult": "author texts precision recall f1",
    "Candidate": "author score probability",
    "Cell": "n profile_size accuracy macro_f1 paper_accuracy short_profile",
    "Comparison": "known_texts known_characters features method feature_count"
    " disputed_texts accuracy macro_f1 seconds copies group_by caveat",
    "Context": "document before match after",
    "DocumentInfo": "name author characters meta",
    "Evaluation": "method texts accuracy interval macro_f1 open_macro_f1 paper_accuracy"
    " folds group_by outsiders copies untested unscored caveat verdicts"
    " by_author authors confusion tested",
    "Explanation": "text closest rival verdict reason reason_code probability shortlist lead"
    " baseline remainder wording grammar typography absent left_out habits phrases",
    "Gram": "gram count frequency",
    "Grid": "method unit texts folds sizes profile_sizes cells copies group_by",
    "KeyGram": "gram count frequency keyness documents other_documents",
    "Member": "text group author stability probability distinct copy_of",
    "Neighbour": "text document author similarity copy text_author",
    "Outcome": "name author attribution",
    "Pair": "text other log10_lr verdict reason_code reason population",
    "Part": "start end group line opening closest verdict author note reason_code",
    "Phrase": "phrase contribution favours kind count context known_as closest_usage rival_usage",
    "Settings": "normalisation indexes",
    "Usage": "documents of rate example",
    "VerdictCount": "verdict given right outsiders",
    "Verification": "text claimed log10_lr verdict reason copy_of reason_code",
    "Window": "start end closest verdict author probability reason copy_of candidates"
    " shortlist reason_code line opening",
}


@pytest.mark.parametrize("name", RESULT_FIELDS)
def test_result_class_is_exported_with_its_released_fields(name):
    assert name in ngramdb.__all__
    result_class = getattr(ngramdb, name)
    if dataclasses.is_dataclass(result_class):
        fields = [field.name for field in dataclasses.fields(result_class)]
    else:
        fields = list(result_class._fields)
    assert fields == RESULT_FIELDS[name].split()


def test_every_exported_name_resolves():
    assert [name for name in ngramdb.__all__ if not hasattr(ngramdb, name)] == []
