"""Errors that are shown to the user as they are. Each message names the cause and the remedy."""


class ExplorerError(Exception):
    """Base of every error that the pages and the command line print instead of a traceback.

    Each argument is one line of the message.
    """

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class InputError(ExplorerError):
    """A file cannot be read, or holds nothing that can be opened."""


class NothingOpenedError(InputError):
    """The files hold nothing that can be read."""


class LimitError(InputError):
    """An input is past one of the limits in `explorer.limits`."""


class FileChangedError(InputError):
    """A file on disk no longer has the bytes that a case was opened with."""


class ArgumentError(ExplorerError, ValueError):
    """A date, node, graph, answer or other argument is unknown, ambiguous or invalid."""


class ProviderError(ExplorerError):
    """A provider cannot be registered, or did not give an allowed answer."""


class ModelUnavailableError(ExplorerError):
    """The embedding model is not on this machine and cannot be downloaded."""


class WorkspaceError(ExplorerError):
    """Something kept in the workspace is missing, damaged or from a newer release."""


class AccessError(ExplorerError):
    """A visitor or a request is not let into the server."""


def too_new(path: object) -> WorkspaceError:
    return WorkspaceError(f"{path} is from a newer release. Upgrade Decision Explorer to open it.")


def check_version(name: str, version: object, known: int) -> None:
    if isinstance(version, int) and not 1 <= version <= known:
        reads = f"this release reads {'up to ' * (known > 1)}version {known}. Upgrade Decision Explorer."
        raise InputError(f"{name}: its schema_version is {version}, and {reads}")
