"""What an action consists of, and the key of each action once the user's configuration is applied."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from playground.core.controller_status import LIVE_SESSION_REASON, Operation
from playground.core.values import JsonObject
from playground.core.wording import suggestion
from playground.errors import InputError
from playground.ui.view_state import ViewState

type Predicate = Callable[[ViewState], object]
# A function returns why the action is unavailable, or "". For an operation, the controller gives the reason.
type Condition = Operation | Callable[[ViewState], str]


def require(predicate: Predicate, reason: str, is_branch_specific: bool = True) -> Condition:
    """Return the condition that `predicate` is true. In `reason`, an action id in braces stands for its key.

    On a branch that records a Live session, that fact replaces the reason of a branch-specific condition.
    """

    def get_reason(view: ViewState) -> str:
        if predicate(view):
            return ""
        if is_branch_specific and view.state.socket:
            return LIVE_SESSION_REASON
        return reason.format_map(view.key_labels)

    return get_reason


def evaluate_condition(condition: Condition, view: ViewState) -> str:
    """Return why `condition` fails, or ""."""
    return view.get_unavailable_reason(condition) if isinstance(condition, Operation) else condition(view)


class Action[App](Struct, frozen=True):
    id: str  # its key in the `[keys]` table of config.toml
    key: str
    title: str
    handler: Callable[[App], object]
    conditions: Sequence[Condition] = ()  # the first that fails gives the reason
    search_words: str = ""  # for the palette, besides the words of the title
    footer: str = ""  # its label there, if it has one
    footer_when: Predicate | None = None  # what the footer requires, besides `conditions`
    key_when: Predicate | None = None  # if false, its key goes to a later action
    may_run_tools: bool = False

    def get_unavailable_reason(self, view: ViewState) -> str:
        return next(filter(None, (evaluate_condition(condition, view) for condition in self.conditions)), "")

    def is_available(self, view: ViewState) -> bool:
        return not self.get_unavailable_reason(view)


class Keymap[App]:
    def __init__(self, groups: Mapping[str, Sequence[Action[App]]], overrides: JsonObject) -> None:
        """`groups` has the actions under their headings in the help. `overrides` is the `[keys]` table."""
        self.groups = groups
        self.actions = actions = {action.id: action for group in groups.values() for action in group}
        for action_id, key in overrides.items():
            if action_id not in actions:
                raise InputError(f"config.toml: keys.{action_id} is not an action.{suggestion(action_id, actions)}")
            if not isinstance(key, str):
                raise InputError(f"config.toml: keys.{action_id} takes a key in quotes")
        # An override removes a default binding of the same key.
        self.keys: dict[str, str] = {
            action.id: overrides.get(action.id, "" if action.key in overrides.values() else action.key)
            for action in actions.values()
        }
        # The key that a message names for each action. One with no key is reached through the palette.
        self.labels = {action_id: key or self.keys["palette"] for action_id, key in self.keys.items()}

    def get_key(self, action_id: str) -> str:
        return self.labels[action_id]
