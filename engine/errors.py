"""The errors that reach users. Each message names the cause and the next step."""


class SaysoError(Exception):
    """Base of every failure that is not a bug."""


class CheckpointError(SaysoError):
    """A model's files are missing, damaged or not what they claim to be."""


class AudioError(SaysoError):
    """Audio could not be read, recorded, played or written."""


class BackendUnavailable(SaysoError):
    """A backend or device cannot run here, or cannot run this model."""


class InputError(SaysoError):
    """The text or options cannot be served by the chosen model."""


class Cancelled(SaysoError):
    """The user stopped the job."""
