"""Commands that serve the web interface."""

import contextlib
import os
from pathlib import Path

import click

import cl_service
from cl_cli.output import remark
from cl_service.progress import Progress


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen; in a container, 0.0.0.0.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME[:PORT]",
    help="Another name by which browsers reach the server. May be repeated.",
)
@click.option("--collection", metavar="NAME", help="The collection to open on.")
@click.option(
    "--folder",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="FOLDER",
    help="Let the browser learn from photos and manifests beneath this folder. May be repeated.",
)
def serve(
    port: int,
    host: str,
    allowed_hosts: tuple[str, ...],
    collection: str | None,
    folders: tuple[Path, ...],
) -> None:
    """Learn, browse, search, teach and review in a web browser.

    Open the link that this prints. Its token is new each time, unless CL_WEB_TOKEN sets one.

    Example: conceptlearner serve --folder ~/Pictures
    """
    from cl_service.web.server import WebServer

    with cl_service.connect(progress=Progress()) as service:
        if collection:
            service.collection(collection).status()  # Fails for a name that is not there.
        server = WebServer(service, host, port, allowed_hosts, collection, folders)
        if not server.is_local:
            remark("Other machines can reach this server, and it speaks plain HTTP.")
        if os.environ.get("CL_WEB_TOKEN"):  # A lasting secret stays out of logs.
            remark("Open this link, and give the token in CL_WEB_TOKEN. Ctrl-C stops the server.")
            click.echo(f"{server.origin}/")
        else:
            remark("Open this link in a browser. Ctrl-C stops the server.")
            click.echo(f"{server.origin}/?token={server.token}")
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_until_stopped()


COMMANDS: list[click.Command] = [serve]
