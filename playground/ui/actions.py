"""The one table behind the keys, the footer, the palette and the help."""

from collections.abc import Callable
from typing import NamedTuple

from playground.core.values import InputError, JsonObject
from playground.core.wording import suggestion
from playground.ui.situation import Situation as Now

type Condition = Callable[[Now], object]  # a property of the situation


class Action(NamedTuple):
    id: str  # also the name of its flow, which routes.py lists
    key: str
    help: str
    when: Condition | None = None
    label: str = ""  # in the footer, if it has one
    shown_when: Condition | None = None  # what must hold besides, for the footer to show it
    key_when: Condition | None = None  # and for its key to mean this action, and not a later one

    def applies(self, now: Now) -> bool:
        return _holds(self.when, now)

    def takes_key(self, now: Now) -> bool:
        return _holds(self.key_when, now)

    def is_shown(self, now: Now) -> bool:
        return _holds(self.shown_when, now)


def _holds(condition: Condition | None, now: Now) -> bool:
    return condition is None or bool(condition.__get__(now))


# Where several share a key, the first that applies gets it.
GROUPS = {
    "Calls": (
        Action("approve", "a", "Approve and run this call", Now.can_run, "approve"),
        Action("approve_always", "A", "Always approve this tool", Now.can_always_approve),
        Action("edit", "e", "Edit arguments, a result, a prompt, a reply or a declaration", Now.can_edit, "edit"),
        Action("fake", "f", "Fake a result or an error", Now.can_fake, "fake"),
        Action("fake_always", "F", "Always fake this tool, or stop doing so", Now.can_always_fake),
        Action("reject", "x", "Reject this call", Now.can_decide, "reject"),
        Action("shorten", "z", "Shorten this result", Now.on_result),
    ),
    "The loop": (
        Action("wrap_up", "w", "Wrap up: skip the calls, and ask for an answer", Now.halted, "wrap up"),
        Action("go_on", "g", "Ignore this stop rule and reset its counters", Now.halted, "go on"),
        Action("stop", "s", "Stop here", Now.halted, "stop"),
        Action("release_step", "n", "Release what is held, and hold its reply", Now.can_release, "step"),
        Action("release", "c", "Release what is held", Now.held, "continue"),
        Action("step", "n", "One step: run what is approved, send, or send again", Now.can_step, "step"),
        Action("keep_going", "c", "Continue until a breakpoint, a write or a stop", Now.can_continue, "continue"),
        Action("cancel", "escape", "Cancel the request or the running tool", Now.busy, "cancel"),
        Action("inject", "i", "Inject a reply: text, calls or a failure", Now.can_inject, "inject", Now.in_timeline),
        Action("ask_again", "ctrl+r", "Ask this prompt again, or restart the program", Now.can_ask_again, "ask again"),
        Action("tamper", "T", "Break the next request on purpose", Now.can_send),
        Action("breakpoints", "B", "Breakpoints", Now.free, "breakpoints", Now.has_proxy),
    ),
    "Tools": (
        Action("toggle_tool", "space", "Switch this tool on or off", Now.on_tool, "on/off"),
        Action("allow_tool", "l", "Tick this tool as an allowed name", Now.on_tool, "allow"),
        Action("read_only", "r", "Mark this tool as read-only, or as writing", Now.on_tool, "read-only"),
        Action(
            "add_tool",
            "+",
            "Add tools: write some, load code, or connect MCP",
            Now.editable,
            "add",
            Now.in_tools,
            key_when=Now.outside_cells,
        ),
        Action(
            "next_phase",
            "N",
            "Switch to the next phase, which is a named set of tools",
            Now.editable,
            "phase",
            Now.has_phases,
        ),
        Action("phases", "", "Name the phases, and the tools of each", Now.editable),
        Action("remove_tool", "delete", "Remove this tool", Now.on_tool),
        Action(
            "tool_retries", "", "Give retries to this tool, if it only reads or has an idempotency key", Now.on_tool
        ),
        Action("open_source", "O", "Open this tool's source in your editor", Now.has_tools, "source", Now.in_tools),
        Action("write_back", "", "Write this tool's edited description back to its source", Now.has_sources),
        Action("reload_tools", "", "Load the session's tool files again", Now.editable),
        Action("bind", "", "Bind a value that your program would give the tools", Now.editable),
        Action("python", "", "Choose the Python that runs the tools", Now.editable),
        Action("use_recorded", "", "Go back to the recorded tools and instruction", Now.follows_source),
        Action("follow_source", "", "Use today's tools and instruction again", Now.keeps_recorded),
    ),
    "Settings": (
        Action("next_mode", "m", "Next mode", Now.editable, "mode"),
        Action("next_mode_while_typing", "shift+tab", "Next mode, from the prompt", Now.typing, "mode", Now.editable),
        Action("once", "o", "Force once: mode and names hold for one reply, then AUTO", Now.editable),
        Action("model", "M", "Choose the model", Now.editable),
        Action("system", "S", "Edit the system instruction", Now.editable),
        Action("system_file", "", "Take the system instruction from a file", Now.editable),
        Action("termination_rule", "", "Add a termination rule to the system instruction", Now.editable),
        Action("settings", ",", "Thinking, sampling, streaming, built-in tools, timeouts", Now.editable),
        Action("stop_rules", "R", "Adjust the stop rules", Now.editable),
        Action("large_results", "L", "Large results: warn, trim or summarize", Now.editable),
        Action("api", "I", "Switch the API", Now.is_ours),
        Action("use_local", "ctrl+l", "Use a local model in Ollama", Now.free),
        Action("backend", "", "Switch the backend: Developer API, Vertex or offline", Now.free),
        Action("attach", "@", "Attach an image or a PDF to the next prompt"),
    ),
    "The doctor": (
        Action("doctor", "d", "Open the doctor", None, "doctor", Now.outside_doctor),
        Action("no_call", "ctrl+g", "Choose the next move, when no call came", Now.no_call_came),
        Action("diagnose_paste", "i", "Diagnose a pasted error, log or program"),
        Action("diagnose_project", "", "Diagnose the project's source files"),
        Action("check_tools", "", "Check the tools: what each route refuses or loses", Now.has_tools),
        Action("fix", "X", "Apply the doctor's fixes, on a new branch", Now.can_fix, "fix"),
        Action("why", "W", "Find the cause by experiment", Now.has_request, "experiment", Now.in_doctor),
    ),
    "Branches and measuring": (
        Action("branch", "b", "Branch from here", Now.has_request, "branch", Now.in_timeline),
        Action("branches", "v", "View the tree of branches, and switch", Now.free),
        Action("compare", "C", "Compare with another branch, side by side", Now.is_forked),
        Action("rename", "", "Rename this branch", Now.is_ours),
        Action("diff", "D", "Show this request as a diff from the one before", Now.started),
        Action("sample", "P", "Run this request 20 times", Now.has_request),
        Action("add_to_suite", "+", "Add this cell's whole run, or one step, to a probe suite", Now.started),
        Action("draft_suite", "", "Have the model draft a probe suite", Now.free),
        Action("tune", "", "Tune the descriptions against a suite", Now.free),
        Action("probe", "", "Run a probe suite", Now.free),
        Action("replay", "", "Replay this branch against today's tools or model", Now.has_request),
        Action("drill", "", "Drill a program, to find its tool-calling bugs"),
        Action("stats", "", "Statistics and readiness"),
    ),
    "Sessions": (
        Action("export", "E", "Export as code or a report", None, "export", Now.has_request),
        Action("copy", "y", "Copy what the inspector shows"),
        Action("scenario", "", "Play a scenario", Now.can_leave_session),
        Action("new_session", "ctrl+n", "Start a new session with these tools", Now.can_leave_session),
        Action("open_recent", "ctrl+o", "Open a recent session or an example", Now.can_leave_session),
        Action("import_traffic", "", "Import a request, a curl command or a file", Now.can_leave_session),
        Action("save_as", "", "Save the session in another place"),
        Action("start_proxy", "", "Start the proxy or the emulator, for another program", Now.can_leave_session),
        Action("copy_paste_line", "", "Copy the line to paste into your program's shell", Now.has_proxy),
        Action("step_program", "", "Step through the program's calls, or stop doing so", Now.has_proxy),
        Action("drop_edits", "", "Drop your edits to the program's requests", Now.has_edits),
        Action("send_empty_line", "", "Send an empty line to the program's input", Now.program_runs),
        Action("end_input", "", "End the program's input, as ctrl+d would", Now.program_runs),
        Action("next_hold", "h", "Go to what the proxy holds", Now.holds_elsewhere, "held"),
        Action("program_output", "", "Show the output of the proxied program", Now.has_program),
    ),
    "Getting around": (
        Action("back", "escape", "Back to the timeline", Now.outside_timeline, "timeline"),
        Action("close_inspector", "escape", "Close the inspector", Now.shows_inspector, "close"),
        Action("focus_prompt", "p", "Go to the prompt", None, "prompt", Now.in_timeline),
        Action("focus_tools", "t", "Go to the tool list", None, "tools", Now.in_timeline),
        Action("show_step", "1", "Show the step"),
        Action("show_request", "2", "Show the exact request", None, "request", Now.can_show_request),
        Action("show_response", "3", "Show the exact response"),
        Action("zoom", "Z", "Give the inspector the whole screen, or take it back", None, "zoom", Now.shows_wire),
        Action("search", "/", "Search the focused pane"),
        Action("theme", "", "Choose a theme"),
        Action("palette", "ctrl+p", "Find any action by name"),
        Action("show_help", "?", "Help"),
        Action("leave", "ctrl+q", "Quit"),
    ),
}
ACTIONS = {action.id: action for group in GROUPS.values() for action in group}
# The actions that can make a tool run.
APPROVING_ACTIONS = ("approve", "approve_always", "step", "keep_going", "release", "release_step")


def keymap(rebound: JsonObject) -> dict[str, str]:
    """Each action's key, with the `[keys]` table of the config applied."""
    keys = {name: action.key for name, action in ACTIONS.items()}
    for name, key in rebound.items():
        if name not in ACTIONS or not isinstance(key, str):
            problem = "takes a key in quotes" if name in ACTIONS else f"is not an action.{suggestion(name, ACTIONS)}"
            raise InputError(f"config.toml: keys.{name} {problem}")
        # The user's choice wins over a default on the same key.
        keys = {other: "" if taken == key and other not in rebound else taken for other, taken in keys.items()}
        keys[name] = key
    return keys
