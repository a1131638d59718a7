"""`tracesift serve`: the web form."""

import signal
from pathlib import Path

import click

from tracesift.cli.options import signatures_option

# Beyond those that analyze or wait to, so that the form and /healthz always answer.
_SPARE_THREADS = 8


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free port.")
@signatures_option
def command(host: str, port: int, signatures: tuple[Path, ...]) -> None:
    """Serve the paste form and the HTTP API."""
    from tracesift.web import create_app
    from tracesift.web.server import listen, make_server
    from tracesift.web.service import service_of
    from tracesift.web.workers import MAX_WAITING

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listen(host, port) as listener:
        app = create_app(signatures=signatures)
        service = service_of(app)
        try:
            service.workers.start()
            run = make_server(app, listener, threads=service.workers.size + MAX_WAITING + _SPARE_THREADS)
            shown_host = f"[{host}]" if ":" in host else host
            click.echo(f"Serving on http://{shown_host}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
            run()
        except KeyboardInterrupt:
            pass
        finally:
            listener.close()  # refuse new connections while the webhook's queue drains
            service.close()
