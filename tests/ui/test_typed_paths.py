"""A typed path may start with ~NAME, where NAME is no user: `~notes.txt`, or `~/notes.txt` with the slash missing."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.ui.driver import ACTIONS, playground

FILE_NAME = "~no-such-user.txt"
TIMEOUT_SECONDS = 60


@asynccontextmanager
async def open_app():
    """After a crash the key queue never drains, so a key press needs a timeout."""
    async with playground() as user, asyncio.timeout(TIMEOUT_SECONDS):
        yield user


async def test_attaching_reports_a_missing_file():
    async with open_app() as user:
        await user.act(ACTIONS["attach"].title)
        await user.fill(FILE_NAME)
        await user.sees(f"✗ {FILE_NAME}")


async def test_importing_reports_a_missing_file_while_it_is_typed():
    async with open_app() as user:
        await user.act(ACTIONS["import_traffic"].title)
        (await user.dialog("Editor")).load(FILE_NAME)
        await user.sees(f"✗ {FILE_NAME}")


async def test_probing_reports_a_missing_suite(server):
    async with open_app() as user:
        await user.act(ACTIONS["probe"].title)
        await user.fill(FILE_NAME)
        await user.sees(f"{FILE_NAME}: no such file")


@pytest.mark.parametrize(("name", "expected"), [(FILE_NAME, FILE_NAME), ("~/saved.jsonl", "home/saved.jsonl")])
async def test_saving_expands_only_a_home_directory_that_exists(name, expected):
    async with open_app() as user:
        await user.send("Weather in Oslo?")
        await user.act(ACTIONS["save_as"].title)
        await user.fill(name)
        await user.sees("Saving as")
    assert "Weather in Oslo?" in Path(expected).read_text()
