from dataclasses import dataclass

from typing_extensions import TypedDict


@dataclass
class Shop:
    town: str


class Line(TypedDict):
    loaf: str
    count: int
