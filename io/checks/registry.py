"""What a rule is, what it yields, and the list of them all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING

from ..changes.base import Change
from ..engine.grid import Index
from .finding import MissingFiles, Severity

if TYPE_CHECKING:
    from .subject import Subject


class Stage(IntEnum):
    """The order in which a node is examined. Each stage relies on those before it."""

    FILES = auto()
    SPELLING = auto()
    STRUCTURE = auto()
    KEYS = auto()
    SHARDS = auto()
    CHUNKS = auto()
    DAMAGE = auto()
    APPEARANCE = auto()
    TYPES = auto()
    VALUES = auto()
    TIME = auto()
    LINKS = auto()

    @property
    def needs_array(self) -> bool:
        return Stage.KEYS <= self <= Stage.TIME


class Proof(Enum):
    NONE = auto()
    """The user must choose."""
    CHUNKS = auto()
    """Certain once every chunk has been read and agrees."""
    METADATA = auto()
    """Certain as it stands."""


@dataclass(frozen=True)
class Offer:
    name: str
    """Tells it from the rule's other offers, the same from run to run."""
    summary: str
    changes: Sequence[Change]
    proof: Proof = Proof.NONE


@dataclass(frozen=True)
class Fault:
    message: str
    offers: Sequence[Offer | None] = ()
    """The likeliest first."""
    severity: Severity | None = None
    """If not the rule's usual one."""
    topic: str = ""
    """Tells it from other faults of the same rule and node."""
    node: str | None = None
    """If not the node that was examined."""
    chunks: Iterable[Index] = ()
    strays: Sequence[str] = ()
    missing: MissingFiles | None = None


Test = Callable[["Subject"], Iterable[Fault]]


@dataclass(frozen=True)
class Rule:
    id: str
    stage: Stage
    severity: Severity
    readers: str
    blocks: bool
    """Whether later stages would be misled while this fault stands."""
    is_convention: bool
    """Whether it is about what values mean, and so only a note where there are none."""
    test: Test


RULES: dict[str, Rule] = {}


def rule(
    name: str, stage: Stage, severity: Severity, readers: str, *, blocks: bool = False, is_convention: bool = False
) -> Callable[[Test], Test]:
    """Register a rule. Its docstring is its entry in docs/rules.md."""

    def register(test: Test) -> Test:
        convention = is_convention or Stage.TYPES <= stage <= Stage.TIME
        RULES[name] = Rule(name, stage, severity, readers, blocks, convention, test)
        return test

    return register
