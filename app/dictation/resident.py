"""All that Sayso does in other programs, on one desktop, and the verbs that command it."""

from collections.abc import Callable
from contextlib import suppress

from app.audio import sources
from app.audio.intake import Intake
from app.base.events import Event
from app.dictation.desktops import Ability, Action, Desktop, State
from app.dictation.events import Changed, trouble_of
from app.dictation.keys import Keys, written
from app.dictation.reading import Reader
from app.dictation.session import Dictation, Spoken
from app.jobs.scheduler import Scheduler
from app.transcription.recognition import Recognition
from engine.errors import AudioError, InputError, SaysoError


class Resident:
    """Any thread but the window's may call it. `report` is told of each `Changed` and `Notice`."""

    def __init__(
        self,
        scheduler: Scheduler,
        desktop: Desktop,
        recognition: Callable[[], Recognition],
        report: Callable[[Event], object],
        choose_channel: Callable[[Intake], object] = lambda intake: None,
    ) -> None:
        self.desktop = desktop
        self.key_troubles: dict[Action, SaysoError] = {}  # Why a key cannot be had.
        self.reader = Reader(scheduler, desktop, report)
        self.dictation = Dictation(scheduler, desktop, recognition, report, self.reader.stop, choose_channel)
        self._report = report
        self._keys = Keys(
            desktop, self.dictation, self.reader.toggle, lambda error: report(trouble_of(error))
        )
        self._keys.bind(listening=False)  # Escape works even so.

    def stay(self, ready: bool, again: bool = False) -> str:
        """Take the keys and keep the model warm, or else stop doing so. Returns how to dictate, or why not.

        Keys that are unchanged are asked for only `again`, since a desktop may put that to the user.
        """
        self.dictation.warmth.keep(ready)
        if ready:
            _load_sound()
        told, self.key_troubles = self.key_troubles, self._keys.bind(ready, again)
        self._report(Changed())
        trouble = self.key_troubles.get(Action.DICTATE)
        if trouble and trouble is not told.get(Action.DICTATE):
            # A desktop that has no global keys at all is not complained of at every login.
            states = {each.ability: each.state for each in self.desktop.permissions()}
            if states.get(Ability.KEYS) is not State.UNAVAILABLE:
                self._report(trouble_of(trouble))
        how = trouble or f"Hold {written(Action.DICTATE)} to dictate."
        return f"{how} {self.dictation.warmth.advice()}".rstrip()

    def carry_out(self, verb: str) -> str:
        """Do what a verb says, and return any remarks once it is done. Raises `SaysoError`."""
        dictation = self.dictation
        takes: tuple[Spoken, ...] = ()
        try:
            match verb:
                case "start":
                    dictation.start()
                case "stop":
                    takes = dictation.stop()
                case "toggle":
                    takes = dictation.toggle()
                case "cancel":
                    takes = dictation.cancel()
                case "paste":
                    dictation.paste()
                case "read":
                    self.reader.toggle()
                case _:
                    raise InputError("The running copy of Sayso is too old for that", "start it again")
        except SaysoError as error:
            self._report(trouble_of(error))  # A command that is bound to a key has no terminal.
            raise
        return _outcome(takes)

    def close(self) -> None:
        self._keys.close()
        self.dictation.close()
        self.reader.close()
        self.desktop.close()


def _load_sound() -> None:
    """Load now what recording needs. At the key, that could lose the first word."""
    import numpy  # noqa: F401

    with suppress(AudioError):  # The first dictation says why.
        sources.find()


def _outcome(takes: tuple[Spoken, ...]) -> str:
    for take in takes:
        take.done.wait()
    if error := next((take.error for take in takes if take.error), None):
        raise error
    return " ".join(remark.worded() for take in takes for remark in take.remarks)
