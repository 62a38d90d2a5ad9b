"""Figures, which know no particular experiment. Start reading at `figures`."""
