"""The benchmark graphs: where they come from, and how their files are read."""
