"""What can go wrong around a graph capture."""


class CaptureError(RuntimeError):
    """The call is not possible in the present state of graph capture."""


class NotCapturableError(CaptureError):
    """The work needs the host, so a graph cannot hold it."""


class RebindAfterCaptureWarning(UserWarning):
    """An array was replaced, but a recorded graph still reads the old one."""
