"""The students' notebook follows the lecture, and runs at both ends of each slider."""

import re
from math import sqrt
from pathlib import Path

import nbclient
import nbformat

import selbias
from selbias.lecture.gallery import lecture
from selbias.plots.figures import specs_of

ROOT = Path(__file__).parent.parent
NOTEBOOK = ROOT / "notebooks/lecture.ipynb"

# A widget shows its function's exception and carries on, so the functions are called directly.
MOVE_THE_SLIDERS = """
for function in (best_flipper, fit):
    widget = function.widget
    for name, slider in zip(widget.kwargs, widget.kwargs_widgets):
        ends = slider.options[0], slider.options[-1]
        first, last = (function(**widget.kwargs | {name: end})._repr_html_() for end in ends)
        assert first != last and "<img" in first and "<img" in last, name
        print(name)
"""


def test_it_is_committed_without_outputs():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata


def test_its_steps_ask_the_lectures_questions_of_the_lectures_experiments():
    text = "\n".join(cell.source for cell in nbformat.read(NOTEBOOK, as_version=4).cells)
    sections = re.findall(r"^## (\d+\. [^\n]*)(.*?)(?=^## )", text, re.M | re.S)
    steps = lecture(selbias.load(path.parent) for path in ROOT.glob("figures/*/study.json"))
    assert [heading for heading, _ in sections] == [
        f"{number}. {specs_of(result)[name].question}"
        for number, (result, name) in enumerate(steps, 1)
    ]
    for (heading, body), (result, _) in zip(sections, steps, strict=True):
        experiments = re.findall(r'selbias\.(?:run|replay)\(\s*"([\w-]+)"', body)
        assert set(experiments) == {result.about.experiment}, heading


def test_every_cell_shows_something_and_every_slider_changes_its_picture():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(MOVE_THE_SLIDERS))
    client = nbclient.NotebookClient(notebook, timeout=30)
    # Its stand-in for a widget's output writes to the socket that it is waiting on, and may then
    # miss the kernel's reply until the timeout.
    client.widget_registry.clear()
    client.execute()

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    _setup, *shown, wrong, right, moved = code
    printed = "".join(output.text for output in moved.outputs)
    assert printed.split() == ["n_models", "n_validation", "degree"]
    for cell in shown:
        outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
        assert outputs, cell.source
        if "@interact" not in cell.source:
            (output,) = outputs
            has_picture = "selbias.replay(" in cell.source or ".plot(" in cell.source
            assert ("<img" if has_picture else "<table") in output.data["text/html"], cell.source
    assert not any(Path().iterdir())

    standard_error = sqrt(0.5 * 0.5 / 200)  # Of the accuracy of 200 guesses.
    assert abs(accuracy(right) - 0.5) < 4 * standard_error < accuracy(wrong) - 0.5


def accuracy(cell):
    (output,) = cell.outputs
    return int(re.search(r"(\d+)%", output.text)[1]) / 100
