"""Uploads a campaign, reports on it and follows it. Returns the exit status."""

import time
from pathlib import Path

from recado.cli.campaigning.api import CampaignApi, NoAnswer, Refused
from recado.cli.campaigning.screen import Screen, ended, totals
from recado.cli.campaigning.upload import Upload
from recado.contracts.campaigns import CampaignRecord, CampaignReport
from recado.sheets.writing import BOM, csv_chunk, separator_in

OK, FAILED, NOT_ALL_SENT, INTERRUPTED = 0, 1, 3, 130
POLL_SECONDS = 0.5
UPLOAD_PAUSES_SECONDS = (1, 2, 4)
# The API keeps this answer under the key, so the same command would get it back unchecked.
_NO_ROW_ACCEPTED = "Nothing was sent. Mend the file, or after changing a setting add --again."


def run_campaign(
    api: CampaignApi, upload: Upload, *, wait: bool | None, rejected_file: Path | None
) -> int:
    screen = Screen()
    # What the user must know if the command stops here.
    state = "Nothing was sent."
    try:
        # This also tries the address, the token and the account before a long upload.
        latest = api.latest(upload.account)
        separator = separator_in(api.country() if rejected_file else None)
        if not upload.is_dry_run:
            state = (
                "The campaign may have been accepted. To be sure of sending it once, run the same "
                f"command with --idempotency-key {upload.key}"
            )
        try:
            report = _create(api, upload, screen)
        except Refused as refusal:
            screen.warn(str(refusal))
            return FAILED
        state = f"Campaign {report.id} keeps running." if report.id else "Nothing was sent."
        screen.report(report)
        status = _save_rejected(report, rejected_file, separator, screen) if rejected_file else OK
        if report.id is None:
            if report.accepted:
                screen.expected_finish(report.expected_finish)
            screen.say("Dry run: nothing was sent." if report.dry_run else _NO_ROW_ACCEPTED)
            return status if report.accepted else FAILED
        record = api.progress(report.id)
        _announce(record, report, latest, screen)
        if screen.is_terminal if wait is None else wait:
            return _follow(api, record, screen) or status
        return status
    except (Refused, NoAnswer) as error:
        screen.warn(f"{error} {state}")
        return FAILED
    except KeyboardInterrupt:
        screen.warn(f"Interrupted. {state}")
        return INTERRUPTED


def _create(api: CampaignApi, upload: Upload, screen: Screen) -> CampaignReport:
    for pause in UPLOAD_PAUSES_SECONDS:
        try:
            return api.create(upload)
        except NoAnswer as error:
            screen.warn(f"{error} Trying again.")
            time.sleep(pause)
    return api.create(upload)


def _save_rejected(report: CampaignReport, path: Path, separator: str, screen: Screen) -> int:
    rows = [(str(it.row), it.number, it.reason, it.detail) for it in report.rejected]
    text = BOM + csv_chunk([("row", "number", "reason", "detail"), *rows], separator)
    try:
        path.write_bytes(text.encode())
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


def _follow(api: CampaignApi, record: CampaignRecord, screen: Screen) -> int:
    """It outlasts a restart of the API, as the campaign does."""
    answers = True
    with screen.following() as show:
        show(record)
        while ended(record) < record.accepted:
            time.sleep(POLL_SECONDS)
            try:
                record, answers = api.progress(record.id), True
            except NoAnswer as error:
                if answers:
                    screen.say(f"{error} Still trying.")
                answers = False
            show(record)
    screen.say(f"{totals(record)}.")
    return NOT_ALL_SENT if record.failed or record.cancelled else OK
