"""Reports that compare runs: one offline HTML page, or a PNG of their curves."""
