// A CSV file that is safe to open in a spreadsheet.

import { decimalMark } from "./typing.js";

// Excel expects a semicolon where the comma is the decimal mark.
const SEPARATOR = decimalMark === "," ? ";" : ",";
// Without it, Excel reads UTF-8 as the computer's code page.
const BOM = "\ufeff";
// A spreadsheet that expects the other separator ignores the quotes, and starts cells mid-text.
const FORMULA_START = /(?<=^|[,;\t\r\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])/g;
const MANGLED_DIGITS = /^(\d{12,}|0\d+)$/;

/** A formula gets an apostrophe in front, and digits that would be rounded get a tab behind. */
function cell(value) {
  const text = String(value).replace(FORMULA_START, "'").replace(MANGLED_DIGITS, "$1\t");
  return `"${text.replaceAll('"', '""')}"`;
}

export const csvOf = (rows) => new Blob([BOM, ...rows.map((row) => `${row.map(cell).join(SEPARATOR)}\r\n`)], { type: "text/csv" });
