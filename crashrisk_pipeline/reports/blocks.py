"""The blocks of words and layout that a page is made of. A plain string is a paragraph."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from markupsafe import Markup

from crashrisk_pipeline.reports.markup import macro
from crashrisk_pipeline.reports.units import Units

Tone: TypeAlias = Literal["plain", "good", "caution"]
_MOST_TAB_BYTES = 3_000_000


class Block(ABC):
    @abstractmethod
    def html(self, units: Units) -> Markup: ...


Content: TypeAlias = Block | str | None  # None is left out, so that `x if wanted else None` reads well


def render(blocks: Iterable[Content], units: Units) -> Markup:
    return Markup().join(macro("paragraph", text=b) if isinstance(b, str) else b.html(units) for b in blocks if b)


@dataclass(frozen=True)
class Callout(Block):
    text: str
    tone: Tone = "plain"
    title: str = ""

    def html(self, units: Units) -> Markup:
        return macro("callout", text=self.text, tone=self.tone, title=self.title)


@dataclass(frozen=True)
class KeyFigures(Block):
    """A row of large numbers: (value, label) or (value, label, note), with the value already written out."""

    figures: Sequence[tuple[str, ...]]

    def html(self, units: Units) -> Markup:
        return macro("key_figures", figures=self.figures)


@dataclass(frozen=True)
class Sentences(Block):
    """A list of findings or rules, each a sentence or (sentence, note). IF, AND and THEN are set off."""

    items: Sequence[str | tuple[str, str]]
    title: str = ""
    numbered: bool = True

    def html(self, units: Units) -> Markup:
        items = [(item, "") if isinstance(item, str) else item for item in self.items]
        return macro("sentences", items=items, title=self.title, numbered=self.numbered)


@dataclass(frozen=True)
class Node:
    """`label` is the condition that leads here. `share`, from 0 to 1, is drawn as a bar."""

    label: str
    note: str = ""
    children: Sequence["Node"] = ()
    share: float | None = None


@dataclass(frozen=True)
class Tree(Block):
    """A diagram that grows to the right. Branches below `depth` open on a click."""

    root: Node
    title: str = ""
    note: str = ""
    depth: int = 3

    def html(self, units: Units) -> Markup:
        return macro("tree", tree=self)


@dataclass(frozen=True)
class SideBySide(Block):
    blocks: Sequence[Content]

    def html(self, units: Units) -> Markup:
        parts = [html for block in self.blocks if (html := render([block], units))]
        return macro("side_by_side", parts=parts) if parts else Markup()


@dataclass(frozen=True)
class Tabs(Block):
    """One of several views at a time: by route, by outcome, by road user."""

    views: Mapping[str, Content | Sequence[Content]]

    def html(self, units: Units) -> Markup:
        views: dict[str, Markup] = {}
        for position, (name, view) in enumerate(self.views.items()):
            if sum(map(len, views.values())) > _MOST_TAB_BYTES:
                note = f"{len(self.views) - position:,} more are left out to keep the page quick. See the exports."
                return macro("tabs", views=views, note=note)
            if html := render([view] if isinstance(view, Content) else view, units):
                views[name] = html
        return macro("tabs", views=views, note="") if views else Markup()


@dataclass(frozen=True)
class Sheet(Block):
    """Detail that opens on a click, such as the sheet of one site. Its charts cost nothing until then."""

    title: str
    blocks: Sequence[Content]
    note: str = ""

    def html(self, units: Units) -> Markup:
        return macro("sheet", title=self.title, note=self.note, html=render(self.blocks, units))
