"""Finding runs, summarising them, grouping their seeds, and following one live."""
