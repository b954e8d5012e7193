"""What the loop has decided, in words."""

from playground.core.kinds import Decision, StopReason
from playground.core.loop import Action, Decide, Halt, Idle, Run, Send, Stop, counters, next_action
from playground.core.state import State


def is_news(state: State) -> bool:
    """Sending the results of calls and stopping at an answer are what anyone expects."""
    turn = state.open_turn
    if state.failure or (turn and turn.choice):
        return True
    if not turn or turn.calls:
        return False
    action = next_action(state)
    return not (isinstance(action, Stop) and action.reason is StopReason.ANSWERED)


def action_text(action: Action) -> tuple[str, str]:
    """With its style."""
    match action:
        case Idle():
            return f"{action.why.capitalize()}.", "muted"
        case Stop():
            said = action.move if action.can_resend else f"{action.why} {action.move}".strip()
            return f"Stop ({action.reason}): {said}", "ok" if action.reason == StopReason.ANSWERED else "warn"
        case Halt():
            return f"A stop rule fired ({action.rule}): {action.why}. Wrap up, go on or stop?", "error"
        case Send():
            return f"Ready to send {action.subject or action.why}.", "accent"
        case Run():
            return f"Ready to run {action.why}.", "accent"
        case Decide():
            return f"{action.why}.", "warn"


def next_text(state: State, every_counter: bool = True) -> str:
    """What the loop does next and why, with its counters, or only those that are near their limits."""
    action = next_action(state)
    text = _choice_text(state) + action_text(action)[0]
    is_going = isinstance(action, Send | Run | Decide)
    shown = [str(each) for each in counters(state) if every_counter or (is_going and each.is_near_limit)]
    return f"{text}  [{' · '.join(shown)}]" if shown else text


def past_text(state: State) -> str:
    """What the loop decided at a pause that is over."""
    action = next_action(state)
    if isinstance(action, Send) and state.failure:
        return f"Sent again: {action.why}."
    text = f"Sent {action.subject or action.why}." if isinstance(action, Send) else action_text(action)[0]
    return _choice_text(state).strip() or text


def _choice_text(state: State) -> str:
    choice = state.open_turn.choice if state.open_turn else None
    if not choice or choice.choice == Decision.STOP or state.failure:
        return ""
    return f"{'Wrapping up, as' if choice.choice == Decision.WRAP_UP else 'Going on, although'} {choice.why}. "
