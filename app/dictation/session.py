"""Dictation, from the key to the cursor."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from app.audio import devices
from app.audio.capture import Recorder, sign_of
from app.audio.intake import Intake
from app.base import settings
from app.base.events import Event, Notice
from app.dictation import history
from app.dictation.cursor import Aim, Cursor
from app.dictation.desktops import Desktop, DesktopError
from app.dictation.events import Changed, trouble_of
from app.dictation.take import Take
from app.dictation.warmth import Warmth
from app.jobs.job import as_failure
from app.jobs.scheduler import Priority, Scheduler
from app.transcription.recognition import Recognition
from engine.errors import Cancelled, InputError, SaysoError

WORTH_KEEPING_SECONDS = 30.0  # A longer dictation stays in the history even if it is cancelled or wordless.
LAST_SOUND_SECONDS = 0.15  # The longest wait for sound that was on its way at the release.

NO_SPEECH = Notice("No speech was heard.", routine=True)
DOUBTFUL = Notice("Some speech could not be made out, so words may be wrong or missing.", warning=True)


class Spoken(Take):
    """A take from the microphone."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder.path, recorder.sample_rate, recorder.sign)
        self.recorder, self.began = recorder, time.monotonic()
        self.stopped = threading.Event()
        self.aim: Aim | None = None  # Once it has stopped.
        self.was_heard_out = False  # The engine reached the end of its sound.
        self.remarks: list[Notice] = []
        self.error: SaysoError | None = None  # Why its text is not at the cursor or on the clipboard.

    def text(self) -> str:
        """Nothing if no sound arrived: its file is then gone, and the next take may have that name."""
        return super().text() if self.recorder.seconds else ""


class Dictation:
    """Any thread but the window's may call it. A new dictation can begin while the last is being finished.

    `report` is told of each `Changed` and `Notice`, on any thread. `recognition` is asked at each dictation.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        desktop: Desktop,
        recognition: Callable[[], Recognition],
        report: Callable[[Event], object],
        began: Callable[[], object] = lambda: None,
        choose_channel: Callable[[Intake], object] = lambda intake: None,
    ) -> None:
        self.warmth = Warmth(scheduler, recognition, report)
        self.takes: tuple[Spoken, ...] = ()  # Those that are not done, oldest first.
        self._scheduler, self._desktop = scheduler, desktop
        self._recognition, self._report, self._began = recognition, report, began
        self._choose_channel = choose_channel
        self._cursor = Cursor(desktop)
        self._lock = threading.RLock()
        self._closed = False

    @property
    def is_listening(self) -> bool:
        return any(not take.stopped.is_set() for take in self.takes)

    @property
    def sounds_in_use(self) -> set[Path]:
        return {take.sound for take in self.takes}

    def start(self) -> None:
        """Open the microphone, unless it is open. Raises `AudioError`."""
        remarks: list[str] = []
        with self._lock:
            if self.is_listening or self._closed:
                return
            record = partial(Recorder, folder=history.prepared_folder())
            take = Spoken(devices.or_default("input", settings.load().microphone, record, remarks.append))
            self._choose_channel(take.recorder.intakes[0])
            earlier, self.takes = self.takes, (*self.takes, take)
            self.warmth.hurry()
            threading.Thread(target=self._see_to, args=(take, earlier), name="dictation", daemon=True).start()
            self._desktop.watch_escape(True)
            self._desktop.prepare()
        self._began()
        self._report(Changed())
        for remark in remarks:
            self._remark(take, Notice(remark))

    def stop(self) -> tuple[Spoken, ...]:
        """Close the microphone, and return the takes whose text is on its way."""
        takes = self.takes
        for take in takes:
            self._stop(take)
        return takes

    def toggle(self) -> tuple[Spoken, ...]:
        with self._lock:
            if self.is_listening:
                return self.stop()
            self.start()
            return ()

    def cancel(self) -> tuple[Spoken, ...]:
        """Close the microphone, and type nothing of the latest dictation. Returns its take, if any."""
        latest = self.takes[-1:]
        for take in latest:
            take.cancel()
            self._stop(take)
        return latest

    def paste(self, entry: history.Entry | None = None) -> None:
        """Type a dictation from the history again, by default the last. Raises `SaysoError`."""
        entry = entry or next((each for each in history.entries(self.sounds_in_use, 10) if each.text), None)
        if not (entry and entry.text):
            raise InputError("There is no dictation to paste.")
        delivery = self._cursor.type(entry.text, names=self._recognition().hotwords)
        if delivery.cause:
            self._report(trouble_of(delivery))

    def recognise_again(self, entry: history.Entry) -> None:
        """Give a dictation in the history the text of today's model and settings. Raises `SaysoError`."""
        sign_of(entry.sound).unlink(missing_ok=True)  # A kill leaves it behind.
        take = Take(entry.sound, entry.sample_rate(), sign_of(entry.sound))
        take.recognise(self._scheduler, self._recognition(), Priority.FOREGROUND, self._report)
        if not (text := take.text()):
            raise InputError("No speech was heard in that dictation, so it is left as it was.")
        with self._lock:
            if entry.sound.exists():
                history.keep_text(entry.sound, text)
        self._report(DOUBTFUL if take.doubtful else Changed())

    def expire(self) -> None:
        with self._lock:
            history.expire(self.sounds_in_use)
        self._report(Changed())

    def close(self) -> None:
        """End as Sayso quits. The sound of a dictation that is cut short stays in the history."""
        self._closed = True
        self.warmth.keep(False)
        for take in self.takes:
            take.cancel()
        for take in self.stop():
            take.done.wait()

    def _stop(self, take: Spoken) -> None:
        with self._lock:
            if take.stopped.is_set():
                return
            recorder, released = take.recorder, time.monotonic()
            while recorder.seconds < released - take.began and not (take.cancelled or recorder.trouble):
                if time.monotonic() - released > LAST_SOUND_SECONDS:
                    break
                time.sleep(0.005)
            recorder.stop()
            take.aim = self._cursor.aim()
            take.stopped.set()
        self._report(Changed())

    def _see_to(self, take: Spoken, earlier: tuple[Spoken, ...]) -> None:
        """Take a dictation from its first sound to the cursor."""
        try:
            recognition = self._recognise(take)
            take.was_heard_out = True
            for each in earlier:
                each.done.wait()
            self._deliver(take, recognition)
        except Exception as error:
            if not (take.cancelled or isinstance(error, Cancelled)):
                take.error = self._rescue(take, as_failure(error))
                self._report(trouble_of(take.error))
        finally:
            self._put_away(take)

    def _recognise(self, take: Spoken) -> Recognition:
        recognition, remark = self._recognition(), partial(self._remark, take)
        recognise = partial(take.recognise, self._scheduler, recognition, Priority.DICTATION, remark)
        try:
            recognise()
        except Cancelled:
            raise
        except SaysoError as error:
            # The speaker is not cut off: the sound is safe on disk, and a new engine may do better.
            if take.recorder.seconds and not (take.stopped.is_set() or take.recorder.trouble):
                self._report(trouble_of(error))
            while not (take.stopped.wait(0.1) or take.recorder.trouble):
                pass
            if trouble := take.recorder.trouble:
                raise trouble from error
            if take.recorder.seconds:
                recognise()
        self._stop(take)  # The microphone may have ended it.
        return recognition

    def _deliver(self, take: Spoken, recognition: Recognition) -> None:
        if take.cancelled:
            return
        text, notices = take.text(), [DOUBTFUL] if take.doubtful else []
        if text:
            try:
                if history.is_kept():
                    history.keep_text(take.sound, text)
            except SaysoError as error:  # A full disk must not stop the typing.
                notices.append(trouble_of(error))
            delivery = self._cursor.type(text, take.language, recognition.hotwords, take.aim)
            notices += [trouble_of(delivery)] if delivery.cause else []
        if trouble := take.recorder.trouble:
            notices.append(trouble_of(trouble))
        if not (text or notices):
            (intake,) = take.recorder.intakes
            notices.append(NO_SPEECH if intake.has_sounded else intake.silence)
        for notice in notices:
            self._remark(take, notice)

    def _rescue(self, take: Spoken, error: SaysoError) -> SaysoError:
        """Save what there is of a dictation that failed, and return the error with where that is."""
        places = ["The dictation is in the history."] if history.is_kept() and take.recorder.seconds else []
        if text := take.text():
            with suppress(DesktopError):
                self._desktop.copy(text)
                places.append("The words that were heard are on the clipboard.")
            places = places or [f"You said: “{text}”"]
        return SaysoError(" ".join([*places, error.cause]), error.remedy)

    def _put_away(self, take: Spoken) -> None:
        try:
            self._stop(take)
            is_wanted = take.recorder.seconds > WORTH_KEEPING_SECONDS or take.error or self._closed
            if not take.cancelled:
                is_wanted = is_wanted or not take.was_heard_out or take.doubtful or bool(take.text())
            if take.recorder.seconds and not (is_wanted and history.is_kept()):
                history.erase(take.sound)
        except SaysoError as error:
            self._remark(take, trouble_of(error))
        finally:
            with self._lock:
                self.takes = tuple(each for each in self.takes if each is not take)
                self._desktop.watch_escape(bool(self.takes))
            take.done.set()
            self._report(Changed())
        self.warmth.restore()

    def _remark(self, take: Spoken, notice: Notice) -> None:
        take.remarks.append(notice)
        self._report(notice)
