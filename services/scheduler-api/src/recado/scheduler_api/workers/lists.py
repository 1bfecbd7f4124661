"""Checks each row of a campaign's list, whether it came as JSON or as a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from recado.contracts.campaigns import CampaignOptions
from recado.domain.campaigns.list_rules import ListRules
from recado.domain.campaigns.number_column import HEADER_ROWS
from recado.domain.campaigns.recipients import recipients_of_list, recipients_of_table
from recado.domain.campaigns.row_times import ReadAgain
from recado.domain.stored import replace
from recado.scheduler_api.workers.json_bodies import recipients_in
from recado.sheets.checked_rows import CheckedRows
from recado.sheets.list_cells import ListCells
from recado.sheets.reading import read_table


def check_json(body: Path, options: CampaignOptions, rules: ListRules) -> CheckedRows:
    return _until_sure(partial(_check_json, body, options), rules)


def check_file(file: Path, options: CampaignOptions, rules: ListRules) -> CheckedRows:
    return _until_sure(partial(_check_file, file, options), rules)


def _until_sure(check: Callable[[ListRules], CheckedRows], rules: ListRules) -> CheckedRows:
    """Each of the two doubts about a list's times has it read at most once more."""
    try:
        return check(rules)
    except ReadAgain as again:
        return _until_sure(check, replace(rules, timing=again.timing))


def _check_json(body: Path, options: CampaignOptions, rules: ListRules) -> CheckedRows:
    (count, items), cells = recipients_in(body), ListCells(body.with_name("cells"))
    rows = recipients_of_list(
        items,
        rules.text,
        number_column=options.number_column,
        reference_column=options.reference_column,
        country=rules.country,
        timing=rules.timing,
        keep=cells.keep,
    )
    checked = CheckedRows(body.with_name("rows"), cells)
    checked.write(rules.limit.applied_to(rows, rules.text, count))
    return checked


def _check_file(file: Path, options: CampaignOptions, rules: ListRules) -> CheckedRows:
    table = read_table(file.read_bytes(), country=rules.country, encoding=options.encoding)
    cells = ListCells(file.with_name("cells"))
    rows = recipients_of_table(
        table,
        rules.text,
        number_column=options.number_column,
        reference_column=options.reference_column,
        country=rules.country,
        hidden=table.hidden,
        timing=rules.timing,
        keep=cells.keep,
    )
    checked = CheckedRows(file.with_name("rows"), cells, table.encoding, table.other_sheets)
    checked.write(rules.limit.applied_to(rows, rules.text, table.at_least - HEADER_ROWS))
    return checked
