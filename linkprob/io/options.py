"""What the user says about an input. Each option is applied or refused by name, never dropped."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from linkprob.errors import InputError

NEGATED_FLAGS = {"directed": "--undirected", "bipartite": "--no-bipartite", "header": "--no-header"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`columns` maps roles such as "source" or "time" to column names, or to numbers counted from 1."""

    directed: bool | None = None
    bipartite: bool | None = None
    columns: Mapping[str, Hashable] = field(default_factory=dict)
    ignore: Sequence[Hashable] = ()  # columns that get no role
    header: bool | None = None
    date_order: str | None = None
    author_separator: str | None = None
    encoding: str | None = None
    weighted: bool = False  # the weights are the data: they may be below 0, and repeated rows add up

    def __post_init__(self) -> None:
        if isinstance(self.ignore, str | int):
            object.__setattr__(self, "ignore", (self.ignore,))

    def refuse(self, what: str, *names: str) -> None:
        """Raise if one of these options is set: they do not apply to `what`."""
        for name in names:
            if name == "columns":
                self.refuse_roles(what, *self.columns)
            elif (value := getattr(self, name)) not in (None, (), []):
                flag = NEGATED_FLAGS[name] if value is False else "--" + name.replace("_", "-")
                raise InputError(f"{flag} ({name}= in Python) does not apply to {what}; leave it out")

    def refuse_roles(self, what: str, *roles: str) -> None:
        for role in roles:
            if role in self.columns:
                raise InputError(f"--{role} (columns= in Python) does not apply to {what}; leave it out")
