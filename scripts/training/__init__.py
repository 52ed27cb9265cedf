"""Training of the networks in ngramdb/weights/."""
