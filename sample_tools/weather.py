"""Weather tools. The figures are made up."""

import datetime
from dataclasses import dataclass
from typing import Literal

READ_ONLY = ["get_weather", "get_forecast"]

_CITIES = {
    "oslo": (-3, "snow"),
    "lima": (24, "cloudy"),
    "cairo": (21, "sunny"),
    "tokyo": (9, "clear"),
    "sydney": (27, "showers"),
    "paris": (6, "rain"),
    "nairobi": (23, "sunny"),
    "toronto": (-6, "wind"),
    "mumbai": (30, "haze"),
    "berlin": (2, "fog"),
}


@dataclass
class Day:
    date: datetime.date
    high_celsius: int
    sky: str


def _look_up(city: str) -> tuple[int, str]:
    if city.strip().lower() not in _CITIES:
        raise LookupError(f"no station in {city}")
    return _CITIES[city.strip().lower()]


def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> dict[str, object]:
    """Current weather for one city: temperature and sky.

    Args:
        city: The city's name, such as Oslo.
        unit: The temperature scale.
    """
    celsius, sky = _look_up(city)
    return {"city": city, unit: celsius if unit == "celsius" else round(celsius * 9 / 5 + 32), "sky": sky}


def get_forecast(city: str, start: datetime.date, days: int = 3) -> list[Day]:
    """Daily forecast for a city, from a given date onwards.

    Args:
        city: The city's name, such as Oslo.
        start: The first day, as YYYY-MM-DD.
        days: How many days, up to 7.
    """
    celsius, sky = _look_up(city)
    return [Day(start + datetime.timedelta(days=day), celsius + day % 3, sky) for day in range(min(days, 7))]
