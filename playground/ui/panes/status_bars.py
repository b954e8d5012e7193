"""The labels of the header and the footer."""

from typing import Any

from playground.apis import DEFAULT_API
from playground.core.kinds import Mode, Service
from playground.core.steps import Media
from playground.core.wording import clip, count, names
from playground.ui.keymap import Keymap
from playground.ui.view_state import Status, ViewState
from playground.ui.widgets.bar import Label, key_label
lazy from playground.dialects import dialect_of


def build_footer_labels(
    view: ViewState, keymap: Keymap[Any], enter_label: str, attachments: tuple[Media, ...]
) -> tuple[list[Label], list[Label]]:
    """Return the left and right labels, for available actions only. `enter_label` is for the focused pane."""

    def build_label(action_id: str, text: str, rank: int = 0) -> Label:
        return key_label(view.get_key(action_id), text, action_id, rank)

    left, used_keys = [key_label("enter", enter_label, "enter")] if enter_label else [], set()
    if view.typing:
        left += [Label([(f"[{media}]  ", "accent")], "attach", 1) for media in attachments]
    if view.typing and view.controller.pending_calls:
        left.append(build_label("back", "edit, fake or inspect"))
        used_keys.add(keymap.keys["back"])
    for action in keymap.actions.values():
        key = keymap.keys[action.id]
        is_text = view.typing and len(key) == 1
        if action.footer and key and key not in used_keys and not is_text and action.is_available(view):
            used_keys.add(key)
            if not action.footer_when or action.footer_when(view):
                left.append(build_label(action.id, action.footer, 0 if key == "escape" else 1))
    if view.typing:
        sessions = [] if view.proxy else [build_label("open_recent", "sessions", 2)]
        return left, [*sessions, build_label("palette", "actions")]
    return left, [build_label("palette", "actions", 3), build_label("show_help", "help")]


def build_header_labels(status: Status) -> tuple[list[Label], list[Label]]:
    return _build_settings_labels(status), _build_progress_labels(status)


def _label(text: str, style: str, action: str, rank: int = 0) -> Label:
    return Label([(text, style)], action, rank)


def _build_settings_labels(status: Status) -> list[Label]:
    settings = status.state.settings
    labels = [_label(f"{clip(settings.model, 28)}  ", "strong", "model")]
    if status.state.socket:  # it has no modes
        return [*labels, _label("Live API  ", "accent", "doctor")]
    for mode in Mode:
        labels.append(
            _label(f"[{mode}] ", "key", mode) if mode is settings.mode else _label(f"{mode} ", "muted", mode, 4)
        )
    if settings.once:
        labels.append(_label("once ", "warn", "once"))
    if settings.phases:
        labels.append(_label(f" phase: {clip(settings.active_phase, 20)} ", "accent", "next_phase", 1))
    if not settings.follow_source:
        labels.append(_label("recorded tools ", "warn", "follow_source"))
    allowed = clip(names(settings.allowed, 2), 30)
    if not settings.allowed:
        tools = "loading tools…" if status.loading_tools else count(len(status.state.enabled_tools), "tool")
        return [*labels, _label(f" {tools}  ", "muted", "focus_tools", 3)]
    if settings.mode.takes_names:
        return [*labels, _label(f" allowed: {allowed}  ", "muted", "focus_tools", 2)]
    return [*labels, _label(f" allowed: {allowed} (not sent)  ", "warn", "focus_tools", 2)]


def _build_progress_labels(status: Status) -> list[Label]:
    state, connection, proxy, labels = status.state, status.connection, status.proxy, []
    if state.settings.api != DEFAULT_API:
        api = dialect_of(state.settings.api).title.split()[0]
        text, style = (f"{api}, stored at Google", "warn") if state.settings.stateful else (api, "accent")
        labels.append(_label(f"{text} · ", style, "api", 1))
    if status.findings:
        labels.append(_label(f"doctor: {status.findings} · ", "warn", "doctor", 2))
    if proxy and proxy.interception_count:
        labels.append(_label(f"{proxy.interception_count} held · ", "error", "next_hold"))
    if proxy and proxy.edits:
        labels.append(_label(f"✎ {count(len(proxy.edits), 'edit')} · ", "warn", "palette"))
    if proxy and proxy.is_stepping:
        labels.append(_label("stepping · ", "accent", "step_program", 3))
    if status.controller.connection_label:
        labels.append(_label(clip(status.controller.connection_label, 40), "accent", "breakpoints", 2))
    else:
        style = "warn" if connection.backend in (Service.OFFLINE, Service.LOCAL) else "ok"
        labels.append(_label(clip(connection.label, 36), style, "backend"))
    if status.branch_count > 1:
        labels.append(_label(f" · ⎇ {clip(status.branch, 18)}", "accent", "branches", 3))
    if state.turn:
        cap = f"/{status.controller.turn_cap}" if status.controller.turn_cap else ""
        labels.append(_label(f" · turn {state.turn.number}{cap}", "", "stop_rules", 5))
    if state.tokens:
        labels.append(_label(f" · {count(state.tokens, 'token')}", "muted", "stats", 6))
    if status.save_problem:
        labels.append(_label(" · NOT SAVED", "error", "save_as"))
    elif status.saved:
        labels.append(_label(" · saved", "muted", "save_as", 6))
    return labels
