"""From files as users save them to a graph."""
