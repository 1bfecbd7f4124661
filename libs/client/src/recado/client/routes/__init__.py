"""A method for each route, by subject. `Client` has them all."""
