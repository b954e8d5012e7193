"""Everything that the templates of the script, the notebook and the test are filled with."""

import inspect
import json
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from playground.core.idempotency import reports_failure
from playground.core.kinds import Origin, Outcome, Service
from playground.core.literals import Marked, Name, call_of, literal, prose
from playground.core.loop import NOT_RUN
from playground.core.steps import Tool
from playground.core.values import Json, JsonObject, as_object, compact
from playground.dialects import dialect_of
from playground.dialects.client_code import client_code
from playground.dialects.dialect import Draft
from playground.export.bindings import Binding, Bindings
from playground.export.call_entries import build_call_entries
from playground.export.call_schemas import CallSchemas
from playground.export.curl import chat_route
from playground.export.imports import Imports
from playground.export.plan import Plan
from playground.export.shortening import Shortening
from playground.host.trust import Trust

VERTEX_PROJECT_PATH = re.compile(r"/projects/([^/]+)/locations/([^/]+)/")
_MADE_UP = {Origin.EDITED: "Edited by hand."}
# pydantic would write these another way: a time in UTC, and a length of time.
_TIMES = re.compile(r'\d\+00:00"|"(-?\d+ days?, )?\d+:\d\d:\d\d(\.\d+)?"')


class Script:
    def __init__(self, plan: Plan, imports: Imports, may_stream: bool) -> None:
        self.plan, self.imports, self.bindings = plan, imports, Bindings(imports)
        self.vertex = plan.last_reply is not None and plan.last_reply.backend is Service.VERTEX
        self.code, self.uses_sdk = client_code(plan.api, self.vertex), dialect_of(plan.api).call_sdk is not None
        self.streams = plan.streams and self.code.can_stream and may_stream
        self.by_rules = plan.stops_follow_plain_rules
        self.not_run, self.shortening = NOT_RUN, Shortening(plan, self.code)
        self.schemas = CallSchemas(plan, self.by_rules)
        self.bound: dict[str, Binding] = {}
        self.keyed: list[str] = []  # the tools that take an idempotency key
        self.retries: dict[str, int] = {}
        for tool in plan.runnable_tools:
            self._bind_tool(tool)
        self.entries = build_call_entries(plan, self.bound, self.schemas, self.shortening)
        self.entry_fields = {field for entry in self.entries for field in entry}

    def _bind_tool(self, tool: Tool) -> None:
        arguments = [call.state.args for call in self.plan.calls if call.name == tool.name]
        if binding := self.bindings.bind(tool, arguments):
            self.bound[tool.name] = binding
            self.keyed += [tool.name] if tool.takes_key else []
            self.retries |= {tool.name: tool.retries} if tool.retries and tool.may_retry else {}

    @property
    def tools(self) -> dict[str, Name]:
        return {name: Name(binding.call) for name, binding in self.bound.items()}

    @property
    def fakes(self) -> dict[str, JsonObject]:
        return {name: fake for name in self.plan.tools if (fake := self.plan.get_fake(name)) is not None}

    @property
    def read_only_names(self) -> list[str]:
        return [name for name in self.bound if self.plan.get_tool(name).read_only]

    @property
    def rejected_writes(self) -> list[str]:
        """A model may reword a rejected call, so these tools run only with arguments that the user approved."""
        results = ((call.name, call.state.unedited_result) for call in self.plan.calls)
        names = {name for name, result in results if result and result.origin is Outcome.REJECTED}
        return sorted(names.intersection(self.bound).difference(self.read_only_names))

    @property
    def recorded_keys(self) -> dict[str, list[str]]:
        keys = defaultdict[str, list[str]](list)
        for call in (each.state for each in self.plan.calls if each.state.idempotency_key):
            keys[f"{call.call.name} {json.dumps(call.args or {}, sort_keys=True)}"].append(call.idempotency_key)
        return dict(keys)

    @property
    def failure_source(self) -> str:
        return inspect.getsource(reports_failure)

    @property
    def counts_turns(self) -> bool:
        plan = self.plan
        changes = len(self.configs) > 1 or self.schemas.varies_by_turn
        return bool(self.injected or plan.rewrites or plan.hand_overs or self.stops or changes)

    @property
    def has_media(self) -> bool:
        results = (result for call in self.plan.calls for result in (call.state.result, call.state.original))
        return any(result and result.media for result in results)

    @property
    def has_times(self) -> bool:
        ran = (each.state.unedited_result for each in self.plan.calls if each.has_run)
        return any(result and _TIMES.search(compact(result.response)) for result in ran)

    @property
    def max_turns(self) -> int:
        cap = self.plan.final.settings.max_turns
        return cap if self.by_rules else max(cap or 100, *(len(each.turns) + 1 for each in self.plan.questions))

    @property
    def stops(self) -> dict[int, Marked]:
        by_turn = {} if self.by_rules else self.plan.stops
        return {turn: Marked(stop.why, f"The {stop.rule} rule fired here.") for turn, stop in by_turn.items()}

    @cached_property
    def prompts(self) -> list[Any]:
        return [
            prose(each.said) if isinstance(each.said, str) else self.code.history(each.said)
            for each in self.plan.questions
        ]

    @property
    def has_rich_prompts(self) -> bool:
        return not all(isinstance(each.said, str) for each in self.plan.questions)

    @cached_property
    def rewrites(self) -> dict[int, tuple[int, list[Any]]]:
        return {turn: (keep, self.code.history(items)) for turn, (keep, items) in self.plan.rewrites.items()}

    @cached_property
    def injected(self) -> dict[int, Marked]:
        replies = {number: turn.reply for number, turn in enumerate(self.plan.turns, 1)}
        return {
            number: Marked(self.code.injected(list(reply.reading.items)), _MADE_UP.get(reply.origin, "Injected."))
            for number, reply in replies.items()
            if reply.origin != Origin.SERVER
        }

    @property
    def history_type(self) -> str:
        lists = [each for each in self.prompts if isinstance(each, list)] + [each[1] for each in self.rewrites.values()]
        return self.code.history_type([item for items in lists for item in items])

    @property
    def model(self) -> str:
        return str(self.plan.settings[1]["model"])

    @cached_property
    def declarations(self) -> list[Json]:
        """The declarations of the first request. A later request that has others spells them out."""
        return self.code.declarations(self.code.arguments(self.plan.settings[1]))

    @cached_property
    def _written(self) -> dict[int, dict[str, Any]]:
        """The source of the arguments, for each turn at which they change."""
        code = self.code
        return {
            turn: code.written(code.arguments(each), self.declarations) for turn, each in self.plan.settings.items()
        }

    @property
    def config(self) -> Any:
        return self.code.config(self._written[1])

    def _config_at(self, turn: int) -> Name:
        """A later request's config, in terms of the first."""
        first, later = self._written[1], self._written.get(turn, self._written[1])
        changes = {name: later.get(name) for name in first | later if first.get(name) != later.get(name)}
        return Name(self.code.changed_config(changes, later) if changes else "CONFIG")

    @cached_property
    def configs(self) -> dict[int, tuple[Any, Name]]:
        """The model and the config from each turn on."""
        models = {
            turn: str(each["model"]) for turn, each in self.plan.settings.items() if turn == 1 or not self.by_rules
        }
        return {
            turn: (Name("MODEL") if model == self.model else model, self._config_at(turn))
            for turn, model in models.items()
        }

    @property
    def wrap_up(self) -> Name:
        """The config for the request that follows a stop."""
        return self._config_at(min(self.plan.stops) + 1)

    @property
    def recorded(self) -> list[Name]:
        readings = [reply.reading for reply in self.plan.recorded]
        if not self.plan.is_whole:
            dialect, undecided = dialect_of(self.plan.api), ", with calls undecided" if self.plan.is_paused else ""
            readings.append(dialect.read(dialect.compose(Draft(f"(The recording ends here{undecided}.)"))))
        return [Name(self.code.recorded(reading)) for reading in readings]

    @property
    def client(self) -> Name:
        reply = self.plan.last_reply
        if not self.uses_sdk:
            url, variable = chat_route(reply)
            key = Name(f'f"Bearer {{os.environ[{variable!r}]}}"')
            headers = {"headers": {"Authorization": key}} if variable else {}
            is_googles = "/v1beta/openai" in url
            base = Name(
                f'os.getenv("GOOGLE_GEMINI_BASE_URL", {literal(url.removesuffix("/v1beta/openai"))}) + "/v1beta/openai"'
            )
            return call_of("httpx2.Client", {"base_url": base if is_googles else url, **headers, "timeout": 600})
        options: JsonObject = {} if self.vertex else {"api_version": "v1beta"}
        if any(each.origin == Origin.SERVER and each.status >= 429 for each in self.plan.failures):
            options["retry_options"] = {"attempts": self.plan.final.settings.retries + 1}
        # A session from someone else must not choose where the key goes.
        if reply and reply.base_url and Trust().allows(reply.base_url):
            variable = "GOOGLE_VERTEX_BASE_URL" if self.vertex else "GOOGLE_GEMINI_BASE_URL"
            options["base_url"] = Name(f'os.getenv("{variable}", {literal(reply.base_url)})')
        arguments: JsonObject = {"vertexai": True} if self.vertex else {}
        if reply and (match := VERTEX_PROJECT_PATH.search(reply.path)):
            arguments |= {"project": match[1], "location": match[2]}
        return call_of("genai.Client", arguments | ({"http_options": options} if options else {}))

    @property
    def simulated_by(self) -> str:
        for turn in self.plan.turns:
            if turn.reply.reading.response_id.startswith("offline-"):
                return "the offline stand-in"
            # With the setting `local`, the export itself asks Ollama, and says so.
            if turn.reply.backend is Service.OFFLINE or (
                turn.reply.backend is Service.LOCAL and not turn.asked.settings.local
            ):
                return "an emulator"
        return ""

    @property
    def notes(self) -> list[str]:
        plan = self.plan
        replies = [item for turn in plan.turns for item in turn.reply.reading.items]
        notes = {
            f"The recorded replies are simulated: they came from {self.simulated_by}.": self.simulated_by,
            "Some tools are not imported, since their module runs its program when it is.": any(
                as_object(tool.usage).get("unguarded") for tool in plan.final.tools.values()
            ),
            "Some schemas cannot be validated here, so their values are accepted only in recorded calls.": bool(
                self.schemas.unsupported_tools
            ),
            "The session's failed requests are not repeated.": bool(plan.failures),
            "The session streamed its replies, and this does not.": plan.streams and not self.code.can_stream,
            "A reply held a field that the SDK lacks, and so will not send back.": self.code.loses_fields([*replies]),
        }
        return [note for note, applies in notes.items() if applies]
