"""The errors that users are meant to read."""


class JaxsentError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""


class TrainingError(JaxsentError):
    """An optimiser diverged or stalled."""
