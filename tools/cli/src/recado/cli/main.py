"""The commands and their options. Each imports what it needs only when it runs."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from recado.cli.campaign import campaign
from recado.cli.ending import exit_before_teardown
from recado.cli.running import fail, plain_errors, run_command

app = typer.Typer(
    help="Sends messages later and safely. Settings are RECADO_* variables; beside a running "
    "`recado dev`, or with its folder in RECADO_DEV_DIR, commands take them from it.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Tenant = Annotated[str | None, typer.Option(help="Only this tenant.")]
Account = Annotated[str | None, typer.Option(help="Only this account of the tenant.")]
AsJson = Annotated[bool, typer.Option("--json", help="For scripts.")]


class ServiceName(StrEnum):
    SCHEDULER_API = "scheduler-api"
    DISPATCHER = "dispatcher"
    WHATSAPP_SENDER = "whatsapp-sender"
    CONNECTION_MONITOR = "connection-monitor"
    NOTIFIER = "notifier"


def _show_version(asked: bool) -> None:
    if asked:
        from recado.runtime.version import VERSION

        print(f"recado {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def dev(
    directory: Annotated[
        Path, typer.Option("--dir", envvar="RECADO_DEV_DIR", help="Where its data is kept.")
    ] = Path(".recado"),
    gateway_url: Annotated[
        str | None, typer.Option(help="A gateway in place of the simulated one.")
    ] = None,
    demo: Annotated[bool, typer.Option(help="Create a demo tenant.")] = True,
) -> None:
    """Run Postgres, Kafka, the five services and a simulated gateway on this machine."""
    if find_spec("psutil") is None:
        fail("`recado dev` needs the dev extra: install it with pip install 'recado[dev]'.")
    from recado.devstack.dev import run_dev

    with plain_errors():
        run_dev(directory, gateway_url, demo)


@app.command()
def run(service: ServiceName) -> None:
    """Run one service."""
    from recado.cli.services import run_one

    run_one(service)


@app.command()
def migrate() -> None:
    """Create or upgrade the tables and the topics."""
    from recado.cli import storage

    run_command(storage.migrate)


@app.command()
def replay(
    check: Annotated[
        bool, typer.Option("--check", help="Only compare; exit 1 on a difference.")
    ] = False,
) -> None:
    """Rebuild the projections from the log. A tenant's writes wait while its rows are mended."""
    from recado.cli import storage

    run_command(storage.replay, check)


@app.command()
def recover(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on, though Kafka lacks some of the events.")
    ] = False,
) -> None:
    """Mend a database that has gone back, as a dispatcher does by itself, or show how it did."""
    from recado.cli import recovering

    run_command(recovering.recover, dry_run, accept_loss)


@app.command()
def erase_tenant(
    tenant: Annotated[str, typer.Argument(metavar="ID")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Delete all that recado holds of a tenant, for good."""
    from recado.cli import storage

    run_command(storage.erase_tenant, tenant, yes)


@app.command()
def token(
    tenant: str = "demo",
    user: str = "agent",
    permission: Annotated[
        list[str] | None, typer.Option(help="Repeatable.  [default: all]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name that signs chats.")] = None,
    hours: Annotated[float, typer.Option(min=0, max=87_600, help="How long it is valid.")] = 12,
) -> None:
    """Print a token signed with RECADO_JWT_SECRET."""
    from recado.cli.tokens import print_token

    run_command(print_token, tenant, user, permission, name, hours)


@app.command()
def process_queue(count: Annotated[int, typer.Option(min=1, max=1_000_000)] = 5) -> None:
    """Offer up to COUNT due messages now, within each account's pace."""
    from recado.cli import sending

    run_command(sending.process_queue, count)


@app.command()
def schedule_list() -> None:
    """List the periodic tasks, their intervals and their next runs."""
    from recado.cli import sending

    run_command(sending.list_tasks)


@app.command()
def hold(tenant: Tenant = None, account: Account = None) -> None:
    """Stop all sending, or one tenant's or account's. Messages are still accepted."""
    from recado.cli import sending

    run_command(sending.set_hold, tenant, account, True)


@app.command()
def release(tenant: Tenant = None, account: Account = None) -> None:
    """Lift the hold that was set with the same options."""
    from recado.cli import sending

    run_command(sending.set_hold, tenant, account, False)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show what is overdue, paused, unconfirmed and lagging."""
    from recado.cli.status import show_status

    run_command(show_status, as_json)


@app.command()
def accounts(tenant: Tenant = None, as_json: AsJson = False) -> None:
    """List every tenant's accounts, with their owners, connections and queues."""
    from recado.cli import views

    run_command(views.show_accounts, tenant, as_json)


@app.command()
def usage(
    tenant: Tenant = None,
    since: Annotated[str | None, typer.Option("--from", help="The first day.")] = None,
    until: Annotated[str | None, typer.Option("--to", help="The last day.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each account sent on each of its tenant's local days. By default, this month."""
    from recado.cli import views

    run_command(views.show_usage, tenant, since, until, as_json)


@app.command()
def find(
    number: str,
    tenant: Tenant = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="For each tenant.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show the latest messages to a phone number in every tenant, and where it has opted out."""
    from recado.cli import views

    run_command(views.find, number, tenant, limit, as_json)


@app.command()
def doctor() -> None:
    """Check Postgres, Kafka, the gateway and the settings, and name each remedy."""
    from recado.cli.doctor import examine

    run_command(examine)


dead_letters = typer.Typer(
    help="List or retry the commands that could not be read or applied.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(dead_letters, name="dead-letters")


@dead_letters.command("list")
def list_dead_letters(
    everything: Annotated[bool, typer.Option("--all", help="Also those already retried.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Show whole values.")] = False,
) -> None:
    """Show each dead letter's id, origin, reason and value."""
    from recado.cli.dead_letters import list_letters

    run_command(list_letters, everything, full)


@dead_letters.command("retry")
def retry_dead_letters(
    ids: Annotated[list[str] | None, typer.Argument(help="Only these, such as 0:17.")] = None,
) -> None:
    """Put dead letters back on the commands topic. No command is applied twice."""
    from recado.cli.dead_letters import retry_letters

    run_command(retry_letters, ids or [])


app.command()(campaign)


def main() -> None:
    with exit_before_teardown():
        app(prog_name="recado")
