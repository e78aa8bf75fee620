"""Every kind of model, by its name in model files and on the command line."""

from typing import NamedTuple


class Kind(NamedTuple):
    builder: str  # "module:class"
    reads: str  # the shape of its input: a key of `io.inputs.INPUTS`


KINDS = {
    "hard-margin-svm": Kind("classification.model:HardMarginSVM", "examples"),
    "soft-margin-svm": Kind("classification.model:SoftMarginSVM", "examples"),
    "norm-ball-classifier": Kind("classification.model:NormBallClassifier", "examples"),
    "network-utility": Kind("network.model:NetworkUtility", "network"),
    "semidefinite-embedding": Kind("embedding.model:SemidefiniteEmbedding", "points"),
    "max-cut": Kind("maxcut.model:MaxCut", "graph"),
    "independent-set": Kind("independent_set.model:IndependentSet", "weighted nodes"),
}
