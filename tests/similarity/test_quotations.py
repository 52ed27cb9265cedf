import unicodedata

import pytest
from helpers import make_writer

from ngramdb import Document, Store
from ngramdb.similarity.quotations import mask_known_quotations

QUOTATION = unicodedata.normalize(
    "NFD",
    "Don't pay 1,250 at the café by the ﬁrst har\u00ad\r\nbour,   said Љубица\r\n to us at noon",
)


@pytest.mark.parametrize("option", [None, "mask_digits", "strip_punctuation", "transliterate"])
def test_quotation_is_masked_at_its_unnormalized_offsets(option):
    write = make_writer(0)
    prefix = f"{write(200)} ﬂ — \r\n\r\n".replace(" ", "  ") + " before "
    suffix = f" after {write(200)}"
    with Store(None) as store:
        store.configure(**{option: True} if option else {})
        store.add([Document(f"{write(200)} {QUOTATION} {write(200)}", "A")])
        with store._open_training_set() as training_set:
            masked_text = mask_known_quotations(prefix + QUOTATION + suffix, training_set)
    assert masked_text == prefix + " " * len(QUOTATION) + suffix
