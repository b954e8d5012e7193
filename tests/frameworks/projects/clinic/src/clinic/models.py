from enum import Enum

from pydantic import BaseModel


class Animal(str, Enum):  # noqa: UP042
    CAT = "cat"
    DOG = "dog"


class Patient(BaseModel):
    name: str
    animal: Animal
