"""The environment of the commands that only read declarations, and therefore need no key."""

from dataclasses import dataclass

from playground.host.environment import Environment
from playground.host.secrets import DUMMY_KEY, KEY_VARIABLES
from playground.worker.load_modes import ALL_AGENTS_VARIABLE, PLACEHOLDER_KEY_VARIABLE


@dataclass(frozen=True, slots=True)
class InspectionEnvironment(Environment):
    reads_all_agents: bool = False

    @classmethod
    def from_environment(cls, environment: Environment, reads_all_agents: bool) -> InspectionEnvironment:
        return cls(
            environment.file, environment.from_file, environment.borrowed, environment.is_named, reads_all_agents
        )

    def variables(self, with_file_urls: bool = True) -> dict[str, str]:
        """Return the variables, with a placeholder for Gemini's key if none is set."""
        variables = super().variables(with_file_urls) | {PLACEHOLDER_KEY_VARIABLE: DUMMY_KEY}
        if not any(map(variables.get, KEY_VARIABLES)):
            variables |= dict.fromkeys(KEY_VARIABLES, DUMMY_KEY)
        return variables | ({ALL_AGENTS_VARIABLE: "1"} if self.reads_all_agents else {})
