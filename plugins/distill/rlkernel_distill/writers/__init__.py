"""Teachers as writers of answers: a model that is loaded here, or one behind an endpoint."""
