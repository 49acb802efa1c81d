"""A sentence that takes about 10 s to say."""

SENTENCE = (
    "The ferry left the harbour a little after seven, when the fog had thinned enough "
    "to show the breakwater and the two children who stood on it."
)
