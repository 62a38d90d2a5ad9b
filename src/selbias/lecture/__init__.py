"""The lecture and the other studies as a Markdown gallery, a PDF deck and an interactive page."""
