"""The playtest page: one offline HTML file in which levels are played."""
