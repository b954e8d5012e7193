"""Regenerates docs/images by driving the real app on the offline stand-in. It needs the font DejaVu Sans Mono."""

import asyncio
import io
import os
import sys
import tempfile
from pathlib import Path

import resvg_py
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from playground.core.session import Session  # noqa: E402
from playground.proxy.interceptor import Interceptor  # noqa: E402
from playground.proxy.server import Proxy  # noqa: E402
from playground.proxy.sources import choose_source, proxy_emulator  # noqa: E402
from playground.store.saver import Saver  # noqa: E402
from tests.ui.driver import User, playground  # noqa: E402

STILL, MOVING = (124, 28), (100, 20)


async def picture(user: User) -> bytes:
    user.app.clear_notifications()
    await user.pilot.pause(0.3)
    svg = user.app.export_screenshot().replace("Fira Code", "DejaVu Sans Mono")
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


async def save(user: User, name: str) -> None:
    (ROOT / "docs/images" / f"{name}.png").write_bytes(await picture(user))


async def frames(user: User, *steps: tuple[list[str], str]) -> list[bytes]:
    """A picture after each group of keys, once its text is on the screen."""
    pictures = []
    for keys, text in steps:
        await user.press(*keys)
        await user.sees(text)
        await user.pilot.pause(0.4)  # or Enter counts as a double press
        pictures.append(await picture(user))
    return pictures


async def stepping_through_a_program() -> list[bytes]:
    saver = Saver(Session())
    source = choose_source(offline=True, script=None, local=False, replay=None, model="", tell=print)
    proxy = Proxy(Interceptor(saver.session), "", 0, proxy_emulator(source, True, ""))
    proxy.interceptor.rules.steps = True
    proxy.set_program(["python", "examples/chat.py"])
    async with playground(MOVING, saver, proxy=proxy) as user:
        await user.sees("You:")
        user.app.prompt.load_text("Find order 1042")
        enter = ["enter"]
        return await frames(user, ([], "1042"), (enter, "waiting"), (enter, "delivered"), (enter, "would now answer"))


async def a_call_that_never_fires() -> list[bytes]:
    async with playground(MOVING) as user:
        await user.act("Play a scenario")
        await user.choose("never fires")
        return await frames(user, ([], "Doctor:"), (["escape", "X"], "AUTO"), (["enter", "n"], "waiting"))


async def animation() -> None:
    """The README's."""
    pictures = await stepping_through_a_program() + await a_call_that_never_fires()
    first, *others = (Image.open(io.BytesIO(each)).convert("RGB") for each in pictures)
    first.save(ROOT / "docs/images/tour.gif", save_all=True, append_images=others, duration=2500, loop=0)


async def main() -> None:
    async with playground(STILL) as user:
        await save(user, "welcome")
        await user.send("What is the weather where Ada works?")
        await user.press("c")
        await user.send("Compare the weather in Oslo and Lima.")
        await user.press("e")
        await user.write('{"city": "Paris"}')
        await user.press("a")
        await user.select("call", -2)
        await save(user, "stepping")
        await user.act("Play a scenario")
        await user.choose("never fires")
        await user.sees("Doctor: Mode NONE")
        await user.press("d")
        await save(user, "doctor")
        await user.press("X", "enter", "c", "C")
        await save(user, "compare")


with tempfile.TemporaryDirectory() as folder:
    for variable in [name for name in os.environ if name.startswith(("GEMINI_", "GOOGLE_"))]:
        del os.environ[variable]
    os.environ.update(HOME=folder, XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder, OLLAMA_HOST="127.0.0.1:9")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # for the program
    os.chdir(ROOT)
    asyncio.run(main())
    asyncio.run(animation())
