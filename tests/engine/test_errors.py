"""`check` names every fault, with its place and a way out."""

import pytest

import graphvision
from graphvision import PipelineError

HEAD = "inputs: {image: Image}\nnodes:\n  prior: {use: boundary_prior}\n"
STEP = "  step: {use: step_edge, image: image, prior: prior, sigma: 4}\n"
TAIL = "outputs: {result: prior}\n"


def problems(text, **params):
    with pytest.raises(PipelineError) as caught:
        graphvision.from_yaml(text, **params)
    return [(problem.position.line, problem.message) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x: {use: step_egde}", "did you mean 'step_edge'"),
        ("x: {use: step_edge, image: image, prior: prior, sigam: 2}", "did you mean 'sigma'"),
        ("x: {use: step_edge, image: imgae, prior: prior, sigma: 2}", "did you mean 'image'"),
        ("x: {use: step_edge, image: image, prior: prior}", "needs 'sigma'"),
        (
            "x: {use: step_edge, image: prior, prior: prior, sigma: 2}",
            "takes Image, but 'prior' gives Prior",
        ),
        ("x: {use: step_edge, image: image, prior: prior, sigma: -2}", "greater than 0"),
        ("x: {use: step_edge, image: image, prior: prior, sigma: nan}", "finite"),
        ("x: {use: step_edge, image: image, prior: prior, sigma: 2, window: 4}", "should be odd"),
        ("x: {use: step_edge, image: image, prior: prior, sigma: prior}", "takes float or int"),
        (
            "x: {use: step_edge, image: image, prior: prior, sigma: $noise}",
            "unknown parameter 'noise'",
        ),
        ("x: {use: step_edge, image: [image, image], prior: prior, sigma: 2}", "one wire"),
        ("x: {use: step_edge, image: image, prior: prior, for: {sigma: []}}", "no values"),
        ("x: {use: step_edge, image: image, prior: prior, for: {sigma: [2, 2.0]}}", "repeats"),
        (
            "x: {use: step_edge, image: image, prior: prior, sigma: 1, for: {sigma: [2]}}",
            "both swept and set",
        ),
        ("x: {use: step_edge, image: image, prior: prior, sigma:2}", "'sigma: 2'"),
        ("x: {use: step_edge, image: image, prior: prior, sigma: 1, sigma: 2}", "duplicate key"),
        ("x: {use: boundary_prior, probability: !!python/name:os.system 1}", "tag"),
        ('x: {use: "C:\\new\\table.yaml"}', "backslash"),
        ('x: {use: "C:\\Users\\a.yaml"}', "backslash"),
        ("x:\xa0{use: boundary_prior, probability: 0.1}: y", "non-breaking"),
        ("x:\t{use: boundary_prior}", "tab"),
        ("x: {use: combine, models: step, over: sigma}", "unknown axis to gather"),
        ("x: {use: combine, models: step, weights: {stpe: 2}}", "did you mean 'step'"),
        ("x: {use: combine, models: step, weights: [1, 2]}", "2 weights for 1"),
        ("x: {use: combine, models: x}", "a cycle: x → x"),
        ("x: {use: label_probability, belief: step, label: boundry}", "did you mean 'boundary'"),
        ("x: {use: posterior, evidence: step.fit}", "unknown output"),
        ("x: {use: cluttered_scene, area: 10, perimeter: 20}", "less than the area"),
        ("x: {use: sher1987, image: prior}", "takes Image"),
        ("x: {use: ./missing.yaml}", "no pipeline file"),
        ("x: boundary_prior", "needs `use"),
    ],
)
def test_a_fault_is_named_at_its_line(line, expected):
    found = problems(f"{HEAD}{STEP}  {line}\n{TAIL}")
    assert any(place == 5 and expected in message for place, message in found), found


def test_all_faults_come_at_once_and_none_echoes():
    found = problems(
        "inputs: {image: Imag}\n"
        "nodes:\n"
        "  prior: {use: boundary_prior, probability: 2}\n"
        "  step: {use: stepedge, for: {sigma: [1, 2]}}\n"
        "  all: {use: combine, models: step, over: sigma}\n"
        "  edges: {use: decide, belief: all}\n"
        "outputs: {edges: edge}\n"
        "ouputs: {}\n"
    )
    assert [line for line, _ in found] == [1, 3, 4, 6, 7, 8]


def test_a_sweep_reports_a_fault_once():
    step = "  step: {use: step_edge, image: image, prior: prior, window: 4, for: {sigma: [1, 2]}}\n"
    assert len(problems(HEAD + step + TAIL)) == 1


def test_the_message_shows_file_line_and_excerpt(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(HEAD + "  x: {use: combin}\n" + TAIL)
    with pytest.raises(PipelineError) as caught:
        graphvision.load(path)
    heading, source, marker = str(caught.value).splitlines()
    assert heading == f"{path}:4: unknown node 'combin'; did you mean 'combine'?"
    assert source[marker.index("^") :] == "combin}"


def test_label_sets_must_agree():
    lines = (
        "  plain: {use: merge_labels, model: step}\n  x: {use: combine, models: [step, plain]}\n"
    )
    [(line, message)] = problems(HEAD + STEP + lines + TAIL)
    assert line == 6
    assert "merge_labels" in message


def test_axes_of_one_name_must_have_the_same_values():
    lines = (
        "  a: {use: step_edge, image: image, prior: prior, for: {sigma: [1, 2]}}\n"
        "  b: {use: extend_window, model: a, to: 9, for: {sigma: [1, 3]}}\n"
    )
    assert "axis 'sigma'" in problems(HEAD + lines + TAIL)[0][1]


def test_a_longer_cycle_is_spelt_out():
    lines = "  a: {use: combine, models: b}\n  b: {use: max_entropy, model: a}\n"
    assert problems(HEAD + lines + TAIL) == [(4, "a cycle: a → b → a")]


def test_a_mistyped_keyword_is_refused():
    with pytest.raises(PipelineError, match="did you mean 'sigmas'"):
        graphvision.load("sher1987", sigma=[4])
    with pytest.raises(PipelineError, match="did you mean 'sher1987'"):
        graphvision.load("sher87")


def test_a_pipeline_cannot_include_itself(tmp_path):
    (tmp_path / "loop.yaml").write_text("nodes: {x: {use: ./loop.yaml}}\noutputs: {y: x}\n")
    with pytest.raises(PipelineError, match="includes itself"):
        graphvision.load(tmp_path / "loop.yaml")


def test_a_later_version_is_refused():
    assert "version 1 only" in problems("version: 2\n" + HEAD + TAIL)[0][1]
