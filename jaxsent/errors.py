"""The errors that users are meant to read."""


class JaxsentError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""


class TrainingError(JaxsentError):
    """An optimiser diverged or stalled."""


def missing_extra(what: str, extra: str) -> JaxsentError:
    """For an ImportError of something optional."""
    return JaxsentError(
        f'{what} needs an extra: in jaxsent\'s source folder, run pip install ".[{extra}]"'
    )
