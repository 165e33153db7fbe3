"""The parts of `supervised`: lessons -> inputs -> classifiers -> a fitted model and its forecast of the volume."""
