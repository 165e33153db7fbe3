"""Speed, as ratios to peers within one run. Compilation is excluded unless a row says otherwise."""
