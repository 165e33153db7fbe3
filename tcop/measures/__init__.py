"""The measures that TCOP is compared with, on the same `History`."""
