"""The options of `recado campaign`. What it needs to run is imported only when it does."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def campaign(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The recipients: CSV or XLSX.")
    ],
    message: Annotated[
        str | None, Option(help="{{column}} is replaced by each row's value.")
    ] = None,
    template: Annotated[
        str | None,
        Option(help='In its place, JSON such as {"name": "offer", "language": "pt_BR"}.'),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only report; send nothing.")] = False,
    name: Annotated[str | None, Option(help="[default: the file's name]")] = None,
    kind: Annotated[
        str, Option(help="marketing, remarketing, due_notice, individual or urgent.")
    ] = "marketing",
    number_column: Annotated[str | None, Option(help="[default: found by its name]")] = None,
    country: Annotated[str | None, Option(help="Such as BR.  [default: the tenant's]")] = None,
    encoding: Annotated[
        str | None, Option(help="Of a CSV file, such as windows-1252.  [default: detected]")
    ] = None,
    send_at: Annotated[str | None, Option(help="Not before, such as 2030-01-31T09:00.")] = None,
    send_at_column: Annotated[
        str | None, Option(help='The column with each row\'s time, or two, as "Date, Time".')
    ] = None,
    send_before_seconds: Annotated[
        str | None, Option(metavar="SECONDS", help="So long before that time; a day is 86400.")
    ] = None,
    expires_at: Annotated[str | None, Option(help="What still waits then is cancelled.")] = None,
    recurrence: Annotated[str | None, Option(help='JSON, such as {"every": "month"}.')] = None,
    cancel_on_reply: Annotated[
        bool, Option("--cancel-on-reply", help="Skip whoever writes first.")
    ] = False,
    media: Annotated[str | None, Option(help="A file or an http(s) address to attach.")] = None,
    media_id: Annotated[str | None, Option(help="In its place, a file that was uploaded.")] = None,
    media_type: Annotated[
        str | None, Option(help="image, video or document.  [default: by a file's extension]")
    ] = None,
    mime_type: Annotated[str | None, Option(help="Of the media.")] = None,
    file_name: Annotated[str | None, Option(help="Of the media, as contacts see it.")] = None,
    rejected: Annotated[
        Path | None, Option(dir_okay=False, help="Write every rejected row to this CSV file.")
    ] = None,
    rejected_list: Annotated[
        Path | None, Option(dir_okay=False, help="Write them with all their columns, to be mended.")
    ] = None,
    wait: Annotated[
        bool | None, Option(help="Follow it to its end.  [default: only on a terminal]")
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Also send what contacts have from an earlier campaign.")
    ] = False,
    idempotency_key: Annotated[
        str | None, Option(help="[default: from the date, the files and the options]")
    ] = None,
    account: Annotated[str | None, Option(help="Which, if the user owns several.")] = None,
    url: Annotated[str | None, Option(envvar="RECADO_API_URL", help="The API's address.")] = None,
    token: Annotated[str | None, Option(envvar="RECADO_TOKEN", help="The owner's JWT.")] = None,
) -> None:
    """Send a message to each row of a spreadsheet, at the account's pace.

    Beside a running `recado dev` it needs neither --url nor --token.
    """
    import asyncio

    from recado.cli.campaigning.access import client_for
    from recado.cli.campaigning.flow import run_campaign
    from recado.cli.campaigning.upload import prepare_upload

    if (message is None) == (template is None):
        raise typer.BadParameter("give it or --template.", param_hint="--message")
    for option, path in (("--rejected", rejected), ("--rejected-list", rejected_list)):
        if path and path.exists() and path.samefile(file):
            raise typer.BadParameter("it would overwrite the recipients.", param_hint=option)
    fields = {
        "name": name,
        "message": message,
        "template": template,
        "kind": kind,
        "number_column": number_column,
        "country": country,
        "encoding": encoding,
        "send_at": send_at,
        "send_at_column": send_at_column,
        "send_before_seconds": send_before_seconds,
        "allow_repeats": "true" if again else None,
        "media_id": media_id,
        "expires_at": expires_at,
        "recurrence": recurrence,
        "cancel_on_reply": str(cancel_on_reply).lower(),
        "media_type": media_type,
        "mime_type": mime_type,
        "file_name": file_name,
        "dry_run": str(dry_run).lower(),
    }
    upload = prepare_upload(file, media, fields, account=account, key=idempotency_key, again=again)

    async def run() -> int:
        async with client_for(url, token, account) as recado:
            return await run_campaign(
                recado, upload, wait=wait, rejected_file=rejected, rejected_list=rejected_list
            )

    raise typer.Exit(asyncio.run(run()))
