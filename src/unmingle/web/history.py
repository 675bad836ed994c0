"""The work on a recording, with the steps that led to it. Each tab undoes its own steps, and leaves the others'."""

from dataclasses import dataclass, replace
from typing import Any

from unmingle.web.work import Changes, Work, from_json, to_json

UNDO_STEPS = 200


@dataclass(frozen=True)
class Tab:
    """A browser tab's stay with one recording. It inherits the steps up to the number `since`."""

    key: str
    since: int


@dataclass(frozen=True)
class Step:
    """The rows that one action changed, as they were and as they became."""

    number: int
    tab: str
    before: Changes
    after: Changes

    def belongs_to(self, tab: Tab) -> bool:
        return self.tab == tab.key or self.number <= tab.since


@dataclass(frozen=True)
class History:
    work: Work
    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    count: int = 0  # The number of the last step.

    def edit(self, changes: Changes, tab: Tab) -> History:
        """Apply the changes, as a step that can be undone. Moving a fader is no step, since it changes no part."""
        work = self.work.changed(changes)
        step = self._step_to(replace(work, faders=self.work.faders), tab)
        if not step.after:
            return replace(self, work=work)
        undone = tuple(each for each in self.undone if not each.belongs_to(tab))
        return History(work, (*self.done, step)[-UNDO_STEPS:], undone, step.number)

    def undo(self, tab: Tab) -> History:
        if (step := _last(self.done, tab)) is None:
            return self
        # A row that another tab has changed since then is left as that tab made it.
        changes = {
            table: {key: row for key, row in rows.items() if self.work.tables[table].get(key) == step.after[table][key]}
            for table, rows in step.before.items()
        }
        work = self.work.changed(changes)
        reverse, done = self._step_to(work, tab), tuple(each for each in self.done if each is not step)
        return History(work, done, (*self.undone, reverse)[-UNDO_STEPS:], reverse.number)

    def redo(self, tab: Tab) -> History:
        """To redo is to undo an undoing."""
        return self._mirrored().undo(tab)._mirrored()

    def to_json(self) -> dict[str, Any]:
        def steps(listed: tuple[Step, ...]) -> list[dict[str, Any]]:
            return [{**vars(step), "before": to_json(step.before), "after": to_json(step.after)} for step in listed]

        return {"work": to_json(self.work.tables), "done": steps(self.done), "undone": steps(self.undone)}

    @classmethod
    def from_json(cls, given: Any) -> History:
        done, undone = (
            tuple(
                Step(int(step["number"]), str(step["tab"]), from_json(step["before"]), from_json(step["after"]))
                for step in given[name]
            )
            for name in ("done", "undone")
        )
        count = max((step.number for step in done + undone), default=0)
        return cls(Work().changed(from_json(given["work"])), done, undone, count)

    def _mirrored(self) -> History:
        return replace(self, done=self.undone, undone=self.done)

    def _step_to(self, work: Work, tab: Tab) -> Step:
        return Step(self.count + 1, tab.key, work.changes_to(self.work), self.work.changes_to(work))


def _last(steps: tuple[Step, ...], tab: Tab) -> Step | None:
    return next((step for step in reversed(steps) if step.belongs_to(tab)), None)
