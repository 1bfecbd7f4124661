"""Checks each row of a campaign's list, whether it came as JSON or as a file."""

from pathlib import Path

from recado.contracts.campaigns import CampaignOptions
from recado.domain.campaigns.number_column import HEADER_ROWS
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.recipients import recipients_of_list, recipients_of_table
from recado.domain.campaigns.text_limit import TextLimit
from recado.scheduler_api.workers.json_bodies import recipients_in
from recado.sheets.checked_rows import CheckedRows
from recado.sheets.reading import read_table


def check_json(
    body: Path, options: CampaignOptions, text: MessageText, country: str | None, limit: TextLimit
) -> CheckedRows:
    count, items = recipients_in(body)
    rows = recipients_of_list(
        items,
        text,
        number_column=options.number_column,
        reference_column=options.reference_column,
        country=country,
    )
    checked = CheckedRows(body.with_name("rows"))
    checked.write(limit.applied_to(rows, text, count))
    return checked


def check_file(
    file: Path, options: CampaignOptions, text: MessageText, country: str | None, limit: TextLimit
) -> CheckedRows:
    table = read_table(file.read_bytes(), country=country, encoding=options.encoding)
    rows = recipients_of_table(
        table,
        text,
        number_column=options.number_column,
        reference_column=options.reference_column,
        country=country,
        hidden=table.hidden,
    )
    checked = CheckedRows(file.with_name("rows"), table.encoding, table.other_sheets)
    checked.write(limit.applied_to(rows, text, table.at_least - HEADER_ROWS))
    return checked
