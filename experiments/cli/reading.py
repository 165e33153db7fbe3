"""The options that say how DATA is read."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from linkprob.errors import InputError, log

if TYPE_CHECKING:
    from experiments.splits.dataset import Dataset
    from linkprob.graph import Graph

_COLUMN = Option(metavar="COLUMN", help="The column with this role, by name or number.")
Column = Annotated[str | None, _COLUMN]


def announce(data: object, graph: "Graph") -> None:
    """Say in one line what was read."""
    from linkprob.summary import summary

    log.warning(f"{data}: {summary(graph)}")


@dataclass(frozen=True)
class Reading:
    directed: Annotated[
        bool | None,
        Option(
            "--directed/--undirected",
            help="Links run from source to target. [default: as the file says, or not]",
        ),
    ] = None
    bipartite: Annotated[
        bool | None,
        Option(
            "--bipartite/--no-bipartite", help="Sources and targets are two kinds of node. [default: found]"
        ),
    ] = None
    nodes: Annotated[Path | None, Option(help="A table of node attributes.")] = None
    left_nodes: Annotated[Path | None, Option(help="Two modes: attributes of the sources.")] = None
    right_nodes: Annotated[Path | None, Option(help="Two modes: attributes of the targets.")] = None
    source: Column = None
    target: Column = None
    time: Column = None
    relation: Column = None
    value: Column = None
    weight: Column = None
    paper: Column = None
    author: Column = None
    authors: Column = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave this column unused. May be repeated.")
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None
    date_order: Annotated[str | None, Option(help="dmy, mdy or ymd, for dates such as 01/02/2003.")] = None
    author_separator: Annotated[str | None, Option(help="What parts the authors within one cell.")] = None
    encoding: Annotated[str | None, Option(help="Of text files. [default: UTF-8]")] = None
    max_authors: Annotated[int | None, Option(help="Drop papers with more authors.")] = None
    since: Annotated[str | None, Option(help="Ignore links before this time.")] = None
    until: Annotated[str | None, Option(help="Ignore links after this time.")] = None
    period: Annotated[str | None, Option(help="The unit of time: a number, or as in 30D or 1Y.")] = None

    @property
    def files(self) -> tuple[Path | None, ...]:
        """What is read beside DATA."""
        return self.nodes, self.left_nodes, self.right_nodes

    def load(
        self, data: str, *, beside: Path | None = None, models: dict[str, Any] | None = None, **further: Any
    ) -> "Dataset":
        """`beside` is a further table that the command reads, which --encoding may be meant for."""
        from experiments.loading import is_text_file, load_for
        from linkprob.columns import ROLES
        from linkprob.names import SIDES

        options = {name: value for name, value in asdict(self).items() if value is not None}
        if by_side := {side: options.pop(f"{side}_nodes") for side in SIDES if f"{side}_nodes" in options}:
            if self.nodes is not None:
                raise InputError("--nodes describes both sides; leave out --left-nodes and --right-nodes")
            options["nodes"] = by_side
        if beside is not None and not is_text_file(data):
            options.pop("encoding", None)
        columns = {role: options.pop(role) for role in ROLES if role in options}
        graph = load_for(models or {}, data, columns=columns, **options, **further)
        announce(data, graph)
        return graph
