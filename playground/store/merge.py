"""Saving a session that lives in memory into a file that may hold steps already."""

from pathlib import Path

from playground.core.session import Node, Session
from playground.errors import InputError
from playground.host.files import about
from playground.host.project import Project
from playground.store.format import hash_step
from playground.store.saver import Saver


def save_into(session: Session, path: Path, project: Project) -> Path:
    """Steps that the file has are not written again, and nothing in it is replaced."""
    with about(path):
        saver = Saver.at(path)
    saver.project = project
    try:
        if saver.path != path:
            raise InputError(f"{path} is in use, or cannot be written. Choose another name.")
        _merge(session, saver.session)
        saver.flush()
    finally:
        saver.close()
    if saver.problem:
        raise InputError(saver.problem)
    return path


def _merge(ours: Session, theirs: Session) -> None:
    children = {(node.parent, hash_step(node.step)): node for node in theirs.nodes}
    names: dict[str, str] = {}
    for branch in ours.branches:
        tip, new, shared = None, ours.path(branch), list[Node | None]([None])
        for node in ours.path(branch):
            if (key := (tip, hash_step(node.step))) not in children:
                break
            tip = children[key]
            shared.append(tip)
        # A branch of the file goes on if ours has only grown from it. Any other keeps its name and its steps.
        grown = [name for name, end in theirs.branches.items() if end in shared and name not in names.values()]
        name = next((each for each in grown if each == branch or each.removeprefix(f"{branch} ").isdigit()), None)
        if name is None:
            name = theirs.fork(tip, branch)
        elif theirs.branches[name] is not tip:
            theirs.point(name, tip)
        for node in new[len(shared) - 1 :]:
            added = theirs.append(node.step, name)
            children[added.parent, hash_step(node.step)] = added
        names[branch] = name
    theirs.switch(names[ours.branch])
