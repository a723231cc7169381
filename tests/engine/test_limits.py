"""A pipeline past a stated limit is refused before it can use much memory."""

import subprocess
import sys

import pytest

CAPPED = """
import resource, sys
import graphvision

graphvision.load("sher1987")
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 200_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        graphvision.load(path)
    except graphvision.PipelineError as error:
        print(error.problems[-1].message)
"""
MANY = list(range(1, 1000))


def pipeline(*nodes):
    return f"inputs: {{image: Image}}\nnodes: {{{', '.join(nodes)}}}\noutputs: {{x: x}}\n"


ALIASES = "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)
SWEEP = f"x: {{use: sparse_scene, for: {{area: {MANY}, perimeter: {MANY}, density: {MANY}}}}}"
WIRES = (
    f"p: {{use: boundary_prior, orientations: $n, for: {{n: {MANY}}}}}",
    f"x: {{use: combine_priors, priors: p, weights: $w, for: {{w: {MANY}}}}}",
)
CASES = [
    ("# " + "x" * 1_000_000, "1,000,000 bytes"),
    (ALIASES, "100,000 values"),
    ("a: &a [*a]", "32 deep"),
    ("a: " + "[" * 40 + "]" * 40, "32 deep"),
    ("a: " + "[" * 2000, "32 deep"),
    (pipeline(SWEEP), "the limit is 10,000"),
    (pipeline(*WIRES), "the limit is 200,000"),
    (pipeline("x: {use: ./nest0.yaml, image: image}"), "16 deep"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_each_limit_holds_under_a_memory_cap(tmp_path):
    for depth in range(20):
        inner = f"x: {{use: ./nest{depth + 1}.yaml, image: image}}"
        (tmp_path / f"nest{depth}.yaml").write_text(pipeline(inner))
    paths = [tmp_path / f"{number}.yaml" for number in range(len(CASES))]
    for path, (text, _) in zip(paths, CASES, strict=True):
        path.write_text(text)
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for message, (_, expected) in zip(done.stdout.splitlines(), CASES, strict=True):
        assert expected in message
