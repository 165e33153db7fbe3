"""Matrix Market, through SciPy. Nodes are numbered from 1, as in the file."""

import io
import re
from dataclasses import replace

import pandas as pd

from linkprob.errors import InputError
from linkprob.io.formats.file import File
from linkprob.io.matrices import matrix_table
from linkprob.io.table import Table
from linkprob.limits import MAX_DECLARED_NODES, require_room

SIGNATURE = r"(?i)%%? *MatrixMarket\b"


def read(file: File) -> Table:
    from scipy.io import mminfo, mmread

    # Many files of the Network Repository start with one percent sign.
    content = re.sub(SIGNATURE, "%%MatrixMarket", file.text().strip() + "\n", count=1).encode()
    num_rows, num_columns, num_entries, _, kind, _ = mminfo(io.BytesIO(content))
    require_room(max(num_rows, num_columns), "the list of nodes", "check the size line", MAX_DECLARED_NODES)
    if kind == "complex":
        raise InputError("a matrix of complex numbers is not a graph; save its pattern")
    if num_entries > len(content):
        raise InputError(
            f"the size line announces {num_entries:,} entries, and the file is too short for them"
        )
    options = file.options
    column_names = None
    if num_rows != num_columns:
        column_names = pd.RangeIndex(1, num_columns + 1)
        options = replace(options, bipartite=True)  # so that few columns are not taken for a list of links
    return matrix_table(
        mmread(io.BytesIO(content), spmatrix=False), options, pd.RangeIndex(1, num_rows + 1), column_names
    )
