"""Fit the weights and costs of `weigh_poses`, and the occlusion rate in find.yaml.

Minimises the log loss of the field's probabilities. It takes a few minutes.
"""

from dataclasses import replace

import numpy as np
from matching_scenes import Scene, agreement, pose_rows, scene
from scipy.optimize import minimize

from graphvision import Array, Image
from graphvision_nodes.matching.errors import error_rates
from graphvision_nodes.matching.field import object_field
from graphvision_nodes.matching.refining import refine_poses
from graphvision_nodes.matching.search import Poses, detect_edgels, propose_poses
from graphvision_nodes.matching.tracing import Pictures, trace_outlines
from graphvision_nodes.matching.weighing import weigh_poses
from graphvision_nodes.preprocess.standard_grey import standard_grey

SEEDS = range(1000, 1180)
START = {
    "occlusion": 0.4,
    "per_radius": 0.45,
    "per_radian": 0.5,
    "bare_cost": 8.0,
    "merged_cost": 3.0,
    "slack_cost": 2.0,
}
EXTRANEOUS = 0.02  # trades off against the weights, so it is stated
FLOOR = 1e-3  # no error costs more than this probability does


def likely_poses(case: Scene) -> Poses:
    """Only those that a lenient model keeps, which makes each trial quick."""
    outlines = trace_outlines(Pictures.convert(case.template))
    edgels = detect_edgels(standard_grey(Image.convert(case.image)), outlines)
    poses = refine_poses(propose_poses(edgels, outlines))
    rates = error_rates(occlusion=0.5, extraneous=EXTRANEOUS)
    sites = weigh_poses(poses, rates, bare_cost=2, merged_cost=1, slack_cost=2).kinds[0]
    places = edgels.from_image(sites.places + sites.turns * outlines.kinds[0].pivot)
    best = poses.kinds[0]._replace(places=places[:30], turns=sites.turns[:30])
    return replace(poses, kinds=(best,))


def log_loss(poses: Poses, truth: Array, occlusion: float, **weights: float) -> float:
    rates = error_rates(occlusion=min(occlusion, 0.9), extraneous=EXTRANEOUS)
    objects = object_field([weigh_poses(poses, rates, **weights)], sweeps=30)
    close, probability = agreement(pose_rows(objects), truth), objects["probability"]
    proposed = agreement(np.asarray(poses)[:, 1:], truth).any(0)
    right = np.append((probability @ close)[proposed], 1 - probability[~close.any(1)])
    return float(-np.log(right.clip(FLOOR, 1)).sum())


def main() -> None:
    cases = [(likely_poses(case), case.poses) for case in map(scene, SEEDS)]

    def total(logs: Array) -> float:
        values = dict(zip(START, np.exp(logs), strict=True))
        return sum(log_loss(poses, truth, **values) for poses, truth in cases)

    start = np.log([*START.values()])
    simplex = start + 0.3 * np.eye(len(start) + 1, len(start))
    options = {"initial_simplex": simplex, "maxfev": 100}
    best = minimize(total, start, method="Nelder-Mead", options=options)
    print(f"log loss {best.fun:.1f}")
    for name, value in zip(START, np.exp(best.x), strict=True):
        print(f"{name}: {value:.2f}")


if __name__ == "__main__":
    main()
