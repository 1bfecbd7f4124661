"""Uploads a campaign, reports on it and follows it. Returns the exit status."""

import asyncio
from pathlib import Path

import stamina
from stamina.instrumentation import set_on_retry_hooks

from recado.cli.campaigning.screen import Screen, ended, totals
from recado.cli.campaigning.upload import Upload
from recado.client import Client, RecadoError, Refused, Unavailable
from recado.contracts.campaigns import CampaignRecord, CampaignReport
from recado.sheets.writing import BOM, csv_chunk, separator_in

OK, FAILED, NOT_ALL_SENT, INTERRUPTED = 0, 1, 3, 130
POLL_SECONDS = 0.5
# The API keeps its answer under the key, so the same command would get the same report again.
_NO_ROW_ACCEPTED = (
    "Nothing was sent. Mend the file, or add --again after changing a setting, or to repeat a text."
)


async def run_campaign(
    recado: Client,
    upload: Upload,
    *,
    wait: bool | None,
    rejected_file: Path | None,
    rejected_list: Path | None,
) -> int:
    screen = Screen()
    # This is what the user must be told if the command stops now.
    state = "Nothing was sent."
    try:
        # This also tries the address, the token and the account before a long upload.
        latest = next(iter((await recado.campaigns(limit=1)).results), None)
        separator = separator_in(
            (await recado.settings()).default_country if rejected_file else None
        )
        if not upload.is_dry_run:
            state = (
                "The campaign may have been accepted. To be sure of sending it once, run the same "
                f"command with --idempotency-key {upload.key}"
            )
        try:
            report = await _create(recado, upload, screen)
        except RecadoError as error:
            if _may_pass(error):
                raise
            screen.warn(_sentence(error))
            return FAILED
        state = f"Campaign {report.id} keeps running." if report.id else "Nothing was sent."
        screen.report(report)
        status = _save_rejected(report, rejected_file, separator, screen) if rejected_file else OK
        if rejected_list:
            status = await _save_rejected_list(recado, report, rejected_list, screen) or status
        if report.id is None:
            if report.accepted:
                screen.expected_finish(report.expected_finish)
            screen.say("Dry run: nothing was sent." if report.dry_run else _NO_ROW_ACCEPTED)
            return status if report.accepted else FAILED
        record = await recado.campaign(report.id)
        _announce(record, report, latest, screen)
        if screen.is_terminal if wait is None else wait:
            return await _follow(recado, record, screen) or status
        return status
    except RecadoError as error:
        screen.warn(f"{_sentence(error)} {state}")
        return FAILED
    except asyncio.CancelledError:  # asyncio delivers Ctrl-C in this way.
        screen.warn(f"Interrupted. {state}")
        return INTERRUPTED


async def _create(recado: Client, upload: Upload, screen: Screen) -> CampaignReport:
    # This replaces stamina's log line with a sentence.
    set_on_retry_hooks([lambda retry: screen.warn(f"{_sentence(retry.caused_by)} Trying again.")])
    with_retries = stamina.AsyncRetryingCaller(attempts=4, timeout=None, wait_initial=1)
    return await with_retries(
        _may_pass, recado.upload_campaign, upload.fields, upload.files, key=upload.key
    )


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, Refused):
        return error.code in ("rateLimited", "requestTimeout")
    return isinstance(error, Unavailable)


def _sentence(error: BaseException) -> str:
    if isinstance(error, Refused):
        return error.detail if _may_pass(error) else f"{error.detail} ({error.code})"
    return str(error)


def _save_rejected(report: CampaignReport, path: Path, separator: str, screen: Screen) -> int:
    rows = [(str(it.row), it.number, it.reason, it.detail) for it in report.rejected]
    text = BOM + csv_chunk([("row", "number", "reason", "detail"), *rows], separator)
    return _save(text.encode(), path, screen)


async def _save_rejected_list(
    recado: Client, report: CampaignReport, path: Path, screen: Screen
) -> int:
    if report.id is None:
        screen.warn(f"{path} was not written, since only a campaign that is queued keeps its rows.")
        return OK
    return _save(b"".join([it async for it in recado.download_rejected(report.id)]), path, screen)


def _save(content: bytes, path: Path, screen: Screen) -> int:
    try:
        path.write_bytes(content)
    except OSError as error:
        screen.warn(f"Cannot write {path}: {error.strerror}.")
        return FAILED
    return OK


def _announce(
    record: CampaignRecord, report: CampaignReport, latest: CampaignRecord | None, screen: Screen
) -> None:
    if latest is not None and record.created_at <= latest.created_at:
        screen.say(
            f"The same command already started campaign {record.id} ({record.status}), so nothing "
            "new was queued. --again sends it once more."
        )
    else:
        screen.expected_finish(report.expected_finish)
        screen.say(f"Campaign {record.id} is queued.")


async def _follow(recado: Client, record: CampaignRecord, screen: Screen) -> int:
    """Keeps asking while the API is down, because the campaign goes on meanwhile."""
    answers = True
    with screen.following() as show:
        show(record)
        while ended(record) < record.accepted:
            await asyncio.sleep(POLL_SECONDS)
            try:
                record, answers = await recado.campaign(record.id), True
            except RecadoError as error:
                if not _may_pass(error):
                    raise
                if answers:
                    screen.say(f"{_sentence(error)} Still trying.")
                answers = False
            show(record)
    screen.say(f"{totals(record)}.")
    return NOT_ALL_SENT if record.failed or record.cancelled else OK
