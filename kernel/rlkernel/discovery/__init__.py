"""Finding what packages and users' files offer: components, recipes and templates."""
