"""What a user can fix. Each message names the file, line or model, the cause, and the way out."""


class TreeprobeError(Exception):
    """A fault that the user can mend. The command and the dashboard show its message as it is."""


class InputError(TreeprobeError):
    """A file or a request is refused."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class ModelError(TreeprobeError):
    """A model cannot be found, loaded or trained."""


class NotFiniteError(ModelError):
    """Vectors or a loss are infinite or no number."""


class DeviceError(ModelError):
    """The device cannot be used, or computes wrongly, so that no model can be trained on it."""


class StoreError(TreeprobeError):
    """The home cannot be read or written."""


class TreeprobeWarning(UserWarning):
    """The work goes on, but the user should know this."""
