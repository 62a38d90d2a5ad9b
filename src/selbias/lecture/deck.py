"""The lecture as one PDF: each step's question, then its figure, and at the end the advice."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from selbias.errors import printable
from selbias.lecture.gallery import ADVICE_HEADING, TITLE, advice, lecture
from selbias.plots.drawing import SLIDE, StyledFigure, draw
from selbias.plots.figures import named_charts, specs_of
from selbias.plots.style import GREY, LINE, em, height_of, styled, wrapped
from selbias.results.result import Result

POINTS = 22
"""The font size of the slides that hold only text. Lengths are in points too."""
WIDTH, HEIGHT = (72 * inches for inches in SLIDE)
MARGIN = 60
HEADLINE, HEADING = 2, 1.5
"""Font sizes, in ems."""


def write_deck(results: Sequence[Result], path: Path) -> None:
    """Write the slides. The same results give the same bytes, as no date is written."""
    metadata = {"Title": TITLE, "CreationDate": None}
    with styled(), PdfPages(path, metadata=metadata) as deck:  # The fonts are written on closing.
        for slide in slides_of(results):
            deck.savefig(slide)


def slides_of(results: Sequence[Result]) -> Iterator[StyledFigure]:
    """The deck's slides. Each question has one to itself, so that a class can guess first."""
    yield _headline(TITLE)
    steps = lecture(results)
    for number, (result, name) in enumerate(steps, 1):
        spec = specs_of(result)[name]
        if spec.question:
            yield _headline(spec.question, above=f"Step {number} of {len(steps)}")
        for chart in named_charts(result, name, spec).values():
            yield draw(chart, "slide")
    yield from _bullets(ADVICE_HEADING, advice(results))


@styled(POINTS)
def _headline(text: str, above: str = "") -> StyledFigure:
    """A slide with one sentence in its middle."""
    slide = StyledFigure(SLIDE)
    text = wrapped(printable(text), WIDTH - 2 * MARGIN, HEADLINE, "bold")
    top = (HEIGHT + height_of(text, HEADLINE)) / 2
    _write(slide, above, MARGIN, top + 2 * em(), color=GREY)
    _write(slide, text, MARGIN, top, size=HEADLINE * em(), weight="bold")
    return slide


@styled(POINTS)
def _bullets(heading: str, items: list[str]) -> list[StyledFigure]:
    """The slides of a bulleted list, as many as it needs."""
    slides: list[StyledFigure] = []
    indent, top = MARGIN + 1.2 * em(), 0.0
    for item in items:
        text = wrapped(printable(item), WIDTH - MARGIN - indent)
        if top - height_of(text) < MARGIN:
            slides.append(StyledFigure(SLIDE))
            _write(slides[-1], heading, MARGIN, HEIGHT - MARGIN, size=HEADING * em(), weight="bold")
            top = HEIGHT - MARGIN - 2 * HEADING * em()
        _write(slides[-1], "•", MARGIN, top, color=GREY)
        _write(slides[-1], text, indent, top)
        top -= height_of(text) + 0.8 * em()
    return slides


def _write(slide: StyledFigure, text: str, left: float, top: float, **look: str | float) -> None:
    slide.text(left / WIDTH, top / HEIGHT, text, look, va="top", linespacing=LINE)
