"""Priors on the features Z and the weights W, each a plain Pyro function of a `Context`."""
