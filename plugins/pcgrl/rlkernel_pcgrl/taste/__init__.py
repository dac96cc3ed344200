"""Learning which levels a person likes from the marks that they gave, to choose others."""
