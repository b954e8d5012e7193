"""A sequence whose changed copies share most of it."""

from collections.abc import Iterable, Iterator
from itertools import chain

_CHUNK = 16


class Vector[Item]:
    """Each step keeps its own state, so in a tuple a reply's calls would cost the square of their number."""

    __slots__ = ("_chunks",)

    def __init__(self, items: Iterable[Item] = ()) -> None:
        whole = tuple(items)
        self._chunks = [whole[start : start + _CHUNK] for start in range(0, len(whole), _CHUNK)]

    def __len__(self) -> int:
        return sum(map(len, self._chunks))

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self._chunks)

    def __getitem__(self, index: int) -> Item:
        number, within = divmod(range(len(self))[index], _CHUNK)
        return self._chunks[number][within]

    def replaced(self, index: int, item: Item) -> Vector[Item]:
        number, within = divmod(index, _CHUNK)
        chunk = self._chunks[number]
        copy: Vector[Item] = Vector()
        copy._chunks = self._chunks.copy()
        copy._chunks[number] = (*chunk[:within], item, *chunk[within + 1 :])
        return copy
