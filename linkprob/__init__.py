"""What `lfm`, `tcop` and `experiments` share: the graph type, errors, ranking metrics and safe output."""

from typing import TYPE_CHECKING

from linkprob.errors import InputError
from linkprob.lazy import exports

if TYPE_CHECKING:
    from linkprob.convert import as_graph as as_graph
    from linkprob.graph import Graph as Graph

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = exports(
    __name__, {"convert": ["as_graph"], "errors": [InputError.__name__], "graph": ["Graph"]}
)
