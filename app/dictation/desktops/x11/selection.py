"""CLIPBOARD and PRIMARY on X11, as the ICCCM has them."""

import threading
from array import array
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from Xlib import X, Xatom, error
from Xlib.display import Display
from Xlib.ext import xfixes
from Xlib.protocol.event import SelectionNotify

from app.dictation.desktops import boards
from app.dictation.desktops.boards import Board, Data, Offer, Unanswered
from app.dictation.desktops.x11.connection import Connection

_CHUNK_BYTES = 200_000  # A request holds at most 256 KB.
_MIRROR_SECONDS = 1.0
_MOST_TRANSFERS = 8  # A reader that dies never finishes its own.
# Asking for these makes the owner do something, or tells of the owner rather than the contents.
_NOT_FORMATS = {
    "TARGETS",
    "MULTIPLE",
    "TIMESTAMP",
    "SAVE_TARGETS",
    "DELETE",
    "INSERT_SELECTION",
    "INSERT_PROPERTY",
}
_ITEMS = {16: "H", 32: "I"}
_ANY_CHANGE = (
    xfixes.XFixesSetSelectionOwnerNotifyMask
    | xfixes.XFixesSelectionWindowDestroyNotifyMask
    | xfixes.XFixesSelectionClientCloseNotifyMask
)


@dataclass
class _Transfer:
    kind: int
    bits: int
    left: memoryview


class Selection(Board):
    needs_keeper = True

    def __init__(self, connection: Connection, name: str, mirrored: bool = False) -> None:
        """`mirrored` is for Xwayland, where the compositor does the reading for Wayland's programs."""
        self._connection, self.names_readers = connection, not mirrored
        self._listed = threading.Event()
        self._offer: Offer | None = None
        self._since = self._version = 0
        self._transfers: dict[tuple[int, int], _Transfer] = {}  # By the reader's window and property.
        self._news: list[Any] = []  # Events for this board's window, since it last asked for something.
        self._arrived = threading.Condition()
        with connection() as display:
            self._atom, self._inbox = display.get_atom(name), display.get_atom("SAYSO_INBOX")
            self._window = connection.root.create_window(
                0, 0, 1, 1, 0, X.CopyFromParent, event_mask=X.PropertyChangeMask
            )
            display.xfixes_query_version()
            display.xfixes_select_selection_input(self._window, self._atom, _ANY_CHANGE)
            connection.listeners.append(self._take)

    def state(self) -> tuple[int, Offer | None]:
        self._now()  # Once its event is here, so are those of all earlier changes.
        with self._connection() as display:
            return self._version, self._offer if self._owns(display) else None

    def formats(self) -> list[Hashable]:
        listed = self.read("TARGETS")
        if not listed or listed.bits != 32:
            return list(self.text_formats)  # An old program may hold text, and not say so.
        names = []
        with self._connection() as display:
            for atom in dict.fromkeys(array("I", listed.value)):
                with suppress(error.XError):
                    names.append(display.get_atom_name(atom))
        return [name for name in names if name not in _NOT_FORMATS]

    def read(self, name: Hashable) -> Data | None:
        with self._connection() as display:
            self._news.clear()
            target = display.get_atom(name)
            self._window.convert_selection(self._atom, target, self._inbox, X.CurrentTime)
        answer = self._from_owner(lambda event: event.type == X.SelectionNotify and event.target == target)
        data = self._collect() if answer and answer.property else None
        if data and data.kind == "INCR":
            received = bytearray()
            while len(received) <= boards.MOST_BYTES:
                if not self._from_owner(lambda event: self._is_new(event, self._inbox)):
                    return None
                if (data := self._collect()) and not data.value:
                    return data._replace(value=bytes(received))
                received += data.value if data else b""
            raise Unanswered
        return data

    def put(self, offer: Offer) -> None:
        now = self._now()
        with self._connection() as display:
            self._listed.clear()
            self._own(display, offer, now)
        if offer.contents and not self.names_readers:
            # Until the compositor has asked for the formats, a paste would get the old contents.
            self._listed.wait(_MIRROR_SECONDS)

    def replace(self, old: Offer, new: Offer) -> None:
        now = self._now()
        with self._connection() as display:
            if self._offer is old and self._owns(display):
                # The server ignores a time before the last change, so even a copy made just now wins.
                self._own(display, new, now if now == self._since else (self._since + 1) % 2**32)

    def _owns(self, display: Display) -> bool:
        return display.get_selection_owner(self._atom) == self._window

    def _own(self, display: Display, offer: Offer, time: int) -> None:
        self._offer, self._since = offer, time
        owner = self._window if offer.contents else display.create_resource_object("window", X.NONE)
        owner.set_selection_owner(self._atom, time)

    def _now(self) -> int:
        """The server's time, which only an event tells."""
        with self._connection() as display:
            self._news.clear()
            clock = display.get_atom("SAYSO_CLOCK")
            self._window.change_property(clock, Xatom.STRING, 8, b"")
        return self._await(lambda event: self._is_new(event, clock)).time

    @staticmethod
    def _is_new(event: Any, atom: int) -> bool:
        return event.type == X.PropertyNotify and (event.atom, event.state) == (atom, X.PropertyNewValue)

    def _await(self, wanted: Callable[[Any], bool]) -> Any:
        """Take the next such event, and drop those before it."""
        with self._arrived:
            found = self._arrived.wait_for(
                lambda: next(filter(wanted, self._news), None), boards.ANSWER_SECONDS
            )
            if found is None:
                raise Unanswered
            del self._news[: 1 + next(at for at, event in enumerate(self._news) if event is found)]
            return found

    def _from_owner(self, wanted: Callable[[Any], bool]) -> Any:
        """As `_await`, or None once there is no owner. The server does not answer for one that has ended."""
        while _is_change(found := self._await(lambda event: _is_change(event) or wanted(event))):
            with self._connection() as display:
                if display.get_selection_owner(self._atom) == X.NONE:
                    return None
        return found

    def _note(self, event: Any) -> None:
        with self._arrived:
            # One change stands for many, or they would pile up while nothing is asked.
            if not (_is_change(event) and self._news and _is_change(self._news[-1])):
                self._news.append(event)
                self._arrived.notify_all()

    def _collect(self) -> Data | None:
        with self._connection() as display:
            found = self._window.get_property(self._inbox, X.AnyPropertyType, 0, boards.MOST_BYTES // 4, True)
            if found is None:
                return None
            value = found.value if found.format == 8 else array(_ITEMS[found.format], found.value)
            return Data(bytes(value), display.get_atom_name(found.property_type), found.format)

    def _take(self, display: Display, events: list[Any]) -> None:
        for event in events:
            if _is_change(event):
                if event.selection == self._atom:
                    self._version += 1
                    self._note(event)
            elif event.type == X.SelectionRequest and event.selection == self._atom:
                self._answer(display, event)
            elif event.type == X.SelectionClear and event.atom == self._atom and not self._owns(display):
                self._offer = None
            elif event.type in (X.SelectionNotify, X.PropertyNotify):
                if (event.requestor if event.type == X.SelectionNotify else event.window) == self._window:
                    self._note(event)
                elif event.type == X.PropertyNotify and event.state == X.PropertyDelete:
                    self._send_more(event.window, event.atom)

    def _answer(self, display: Display, request: Any) -> None:
        reader, place = request.requestor, request.property or request.target
        name, offer = display.get_atom_name(request.target), self._offer or Offer({})
        data = offer.contents.get(name)
        if name == "TARGETS":
            self._listed.set()
            atoms = map(display.get_atom, ("TARGETS", "TIMESTAMP", *offer.contents))
            data = Data(array("I", atoms).tobytes(), "ATOM", 32)
        elif name == "TIMESTAMP":
            data = Data(array("I", [self._since]).tobytes(), "INTEGER", 32)
        elif data and name in self.text_formats:
            offer.reads.note(not self.names_readers or self._has_focus(display, reader))
        if data:
            transfer = _Transfer(display.get_atom(data.kind or name), data.bits, memoryview(data.value))
            if len(data.value) <= _CHUNK_BYTES:
                _write(reader, place, transfer)
            else:
                self._transfers = dict(list(self._transfers.items())[-_MOST_TRANSFERS:])
                self._transfers[reader.id, place] = transfer
                reader.change_attributes(event_mask=X.PropertyChangeMask)
                reader.change_property(place, display.get_atom("INCR"), 32, [len(data.value)])
        same = {field: getattr(request, field) for field in ("time", "requestor", "selection", "target")}
        reader.send_event(SelectionNotify(property=place if data else X.NONE, **same))

    def _send_more(self, reader: Any, place: int) -> None:
        if transfer := self._transfers.get((reader.id, place)):
            if not transfer.left:
                del self._transfers[reader.id, place]
            _write(reader, place, transfer)

    def _has_focus(self, display: Display, reader: Any) -> bool:
        """Whether a window is the focused program's, which may have another connection for the clipboard."""
        if not (focused := self._connection.focused(display)):
            return False
        if not (reader.id ^ focused.id) & ~display.display.info.resource_id_mask:
            return True
        process = self._connection.process_of(display, focused)
        return process is not None and process == self._connection.process_of(display, reader)


def _is_change(event: Any) -> bool:
    return isinstance(event, xfixes.SelectionNotify)


def _write(reader: Any, place: int, transfer: _Transfer) -> None:
    """Send the next chunk. An empty one ends a long transfer."""
    chunk, transfer.left = bytes(transfer.left[:_CHUNK_BYTES]), transfer.left[_CHUNK_BYTES:]
    items = chunk if transfer.bits == 8 else array(_ITEMS[transfer.bits], chunk)
    reader.change_property(place, transfer.kind, transfer.bits, items)
