"""Every scenario, played to its end with no key and with a key. One app process plays all of them."""

from typing import NamedTuple

from playground.emulator.scenarios import SCENARIOS
from tests.e2e.steps import OFFLINE_ANSWER, play_scenario, quit_app
from tests.loopback import SIGNATURE, answer, calls
from tests.support import KEY

SERVER_ANSWER = "This is the server's answer."


class Expected(NamedTuple):
    steps: list[tuple[str, ...]]  # a key, and then the strings that the screen must show after it
    modes: list[str]  # the function calling mode of each request
    last_results: list[str]  # a substring of each function response in the last request's last turn


EXPECTED = {
    "parallel": Expected([("c", '"sky": "snow"', '"sky": "cloudy"')], ["AUTO"] * 2, ["snow", "cloudy"]),
    "chain": Expected([("c", '"office": "Oslo"', '"sky": "snow"')], ["AUTO"] * 3, ["snow"]),
    "write": Expected(
        [
            ("c", '▶ set_role(member_id=2, role="admin")', "writes  waiting"),
            ("a", "✓ set_role", '"role": "admin"', "Ready to send 1 result"),
            ("c", "turn 3/8"),
        ],
        ["AUTO"] * 3,
        ["admin"],
    ),
    "repeat": Expected(
        [("c", "A stop rule fired (repeat)", "no station in Atlantis"), ("w", "Stop (repeat): Wrapped up")],
        ["AUTO"] * 3 + ["NONE"],
        ["Not run: get_weather was called with the same arguments 3 times"],
    ),
    "stall": Expected(
        [("c", "A stop rule fired (stall)"), ("w", "Stop (stall): Wrapped up")],
        ["AUTO"] * 5 + ["NONE"],
        ["Not run: 3 turns in a row brought nothing new"],
    ),
    "any-loop": Expected(
        [("c", "A stop rule fired (cap)"), ("w", "Stop (cap): Wrapped up")],
        ["ANY"] * 8 + ["NONE"],
        ["Not run: the turn cap of 8 was reached"],
    ),
    "never-fires": Expected([("d", "warning mode-none")], ["NONE"], []),
}


def play_to_end(terminal, scenario, answer_text):
    play_scenario(terminal, scenario.name)
    for key, *texts in EXPECTED[scenario.name].steps:
        terminal.press_keys(key)
        terminal.wait_for_text(*texts, "m mode", absent=["esc cancel"])
    terminal.wait_for_text(answer_text)


def build_model(scenario):
    """Return a `Loopback.model` that makes the scenario's calls, and answers after the last one or in mode NONE."""

    def respond(request):
        turn_index = len(request.body["contents"]) // 2
        if request.mode == "NONE" or turn_index == len(scenario.turns):
            return answer(SERVER_ANSWER)
        return calls(*((call.name, call.args) for call in scenario.turns[turn_index]), prefix=f"turn{turn_index}-")

    return respond


def check_requests(scenario, requests):
    expected = EXPECTED[scenario.name]
    assert [request.mode for request in requests] == expected.modes
    assert {request.headers["x-goog-api-key"] for request in requests} == {KEY}
    assert {call.name for turn in scenario.turns for call in turn} <= set(requests[0].declared)

    prompt, *history = (content["parts"] for content in requests[-1].body["contents"])
    assert prompt == [{"text": scenario.prompt}]
    assert len(history) == 2 * (len(requests) - 1)
    results = []
    for call_parts, result_parts in zip(history[::2], history[1::2], strict=True):
        results = [part["functionResponse"] for part in result_parts]
        assert call_parts[0]["thoughtSignature"] == SIGNATURE
        assert [result["id"] for result in results] == [part["functionCall"]["id"] for part in call_parts]
    for substring, result in zip(expected.last_results, results, strict=True):
        assert substring in str(result["response"])


def test_every_scenario_ends_as_expected_with_no_key(start_app):
    terminal = start_app()
    terminal.wait_for_text("offline stand-in")
    for scenario in SCENARIOS:
        play_to_end(terminal, scenario, scenario.answer or OFFLINE_ANSWER)
    quit_app(terminal)


def test_every_scenario_ends_as_expected_with_a_key(server, start_app):
    terminal = start_app()
    for scenario in SCENARIOS:
        server.play()
        server.model = build_model(scenario)
        play_to_end(terminal, scenario, SERVER_ANSWER)
        check_requests(scenario, server.seen)
    quit_app(terminal)
