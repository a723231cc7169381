"""Pooling witnesses: several observations of one label."""

from collections.abc import Sequence

import numpy as np

from graphvision import Evidence, Explanation, Fit, InputError, LabelRatios, Labels, Weights, node

_SMALLEST = 2.0**-100


def _shared_labels(witnesses: Sequence[Labels]) -> Labels:
    if len(set(witnesses)) != 1:
        sets = " and ".join(f"({', '.join(labels)})" for labels in dict.fromkeys(witnesses))
        raise InputError(f"the witnesses must have the same labels, not {sets}")
    return witnesses[0]


def _explain_product(
    witnesses: Sequence[Evidence], powers: Weights, result: LabelRatios
) -> Explanation:
    """The ratio of the likeliest label after the first, which is the background, to the first."""
    pooled, labels = result.relative.ravel().astype(float), result.labels
    label = 1 + int(pooled[1:].argmax()) if len(labels) > 1 else 0
    relative = np.array([witness.relative.ravel() for witness in witnesses], float).clip(_SMALLEST)
    ratios, exponents = relative[:, label] / relative[:, 0], powers or [1.0] * len(witnesses)
    return Explanation(
        f"The witnesses' ratios of {labels[label]} to {labels[0]}, each raised to its power,"
        f" multiply to {pooled[label] / pooled[0]:.3g}.",
        {"ratio": ratios, "power": exponents, "factor": ratios**exponents},
        rows_of="witnesses",
    )


@node(halo=0, labels=_shared_labels, explain=_explain_product, fit=Fit(("powers",)))
def pool_evidence(witnesses: list[Evidence], *, powers: Weights = None) -> LabelRatios:
    """The product of several witnesses' label ratios, each raised to a power.

    A witness is a separate observation of the same labels. Use this node for different observations
    of one label, such as colour and texture. `combine` is for rival models of one observation.

    Args:
        witnesses: Evidence over the same labels. The result has the first one's prior.
        powers: The exponent of each witness: 1 if it is independent of the others, and less if it
            is correlated with them. They are written like the `weights` of `combine`.
    """
    from graphvision_nodes.ops.logarithms import add_logs, exponentiate
    from graphvision_nodes.ops.planes import contiguous

    _shared_labels([witness.labels for witness in witnesses])
    if len({witness.relative.shape for witness in witnesses}) > 1:
        raise InputError("the witnesses must have the same size")
    logs = np.zeros(witnesses[0].relative.shape, np.float32)
    for witness, power in zip(witnesses, powers or [1.0] * len(witnesses), strict=True):
        add_logs(contiguous(witness.relative).ravel(), float(power), logs.ravel())
    exponentiate(logs)
    return LabelRatios(logs, witnesses[0].prior)
