"""The serve command."""

import socket
from argparse import Namespace

from explorer.errors import ArgumentError
from explorer.evaluation.prices import Prices
from explorer.integrity.signatures import as_key
from explorer.limits import Quotas
from explorer.migration import open_workspace
from explorer.providers.registry import registered_providers
from explorer.server.served import open_paths
from explorer.server.settings import Settings, run_server
from .arguments import Commands, columns_of, command, rules_of
from .output import progress, warn

_USUAL_PORT = 8501


def add_commands(commands: Commands) -> None:
    parser = command(commands, "serve", _serve, reads=False)
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders and zips to open at the start"
    )
    parser.add_argument("--port", type=int, help=f"default: the first free one from {_USUAL_PORT}")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="default: 127.0.0.1, this machine only; others need --demo or a sign-in such as EXPLORER_TOKEN",
    )
    parser.add_argument(
        "--demo",
        action="store_true",
        help="give each visitor a temporary workspace with quotas and only the built-in providers",
    )
    parser.add_argument("--model", help="the embedding model: a name or a folder")
    parser.add_providers()
    parser.add_columns()
    parser.add_rules()
    parser.add_prices()
    parser.add_argument(
        "--receive", metavar="FOLDER", help="take OTLP over HTTP into this folder, and serve it"
    )
    parser.add_argument("--sign", metavar="KEY", help="the OpenSSH key that signs reports and checkpoints")


def _serve(arguments: Namespace) -> None:
    """Serve the web app."""
    key = as_key(arguments.sign)
    if key and arguments.demo:
        raise ArgumentError("A demo would sign whatever a stranger writes. Leave out --sign or --demo.")
    if key:
        key._replace(may_ask=False).signature_of(b"")
    if arguments.receive and arguments.demo:
        warn("a demo receives nothing, so --receive is not used.")
    receive = None if arguments.demo else arguments.receive
    settings = Settings(
        receive=receive,
        signing_key=key.path if key else None,
        paths=(*arguments.paths, *filter(None, [receive])),
        providers=tuple(arguments.provider),
        model=arguments.model,
        config=arguments.config,
        timeout=arguments.timeout,
        columns=columns_of(arguments),
        rules=rules.text if (rules := rules_of(arguments)) else None,
        prices=Prices.load(arguments.prices).own,
        demo=Quotas() if arguments.demo else None,
    )
    # Whatever is wrong with these is reported here, rather than to the first visitor.
    if not settings.demo:
        registered_providers(settings.providers, settings.config)
        open_workspace()
    elif settings.providers or settings.config:
        warn("a demo runs only the built-in providers, so --provider and --config are not used.")
    if settings.paths:
        with progress("Reading", "bytes") as advance:
            open_paths(settings.paths, settings.columns, advance, settings.spool)
        if settings.demo:
            warn("every visitor of the demo can read and download the files that you named.")
    run_server(settings, arguments.host, _free_port(arguments.host, arguments.port))


def _free_port(host: str, wanted: int | None) -> int:
    ports = range(_USUAL_PORT, _USUAL_PORT + 50) if wanted is None else [wanted]
    if not 0 < ports[0] < 65536:
        raise ArgumentError(f"--port {wanted}: give a number from 1 to 65535.")
    for port in ports:
        try:
            with socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ):
                return port
        except OSError as error:
            cause = error.strerror
    raise ArgumentError(
        f"Cannot listen on {host}, port {ports[0]}: {cause}. Choose another --port or --host."
    )
