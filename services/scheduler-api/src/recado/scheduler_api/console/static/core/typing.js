// Numbers and times as the user's language writes them. What could mean two things is refused,
// because a misread cap or date is sent without anyone noticing.

import { refusal } from "./api.js";
import { conventions } from "./words.js";

const WESTERN = { numberingSystem: "latn", calendar: "gregory" };
const partOf = (parts, type) => parts.find((part) => part.type === type).value;

const sample = new Intl.NumberFormat(conventions, WESTERN).formatToParts(1_234_567.5);
export const decimalMark = partOf(sample, "decimal");
const groupMark = partOf(sample, "group").trim();
const NUMBER = new RegExp(String.raw`^(\d+|[1-9]\d{0,2}(?:[${groupMark}\s]\d{3})+)(?:[${decimalMark}](\d+))?$`);
const plain = new Intl.NumberFormat(conventions, { ...WESTERN, useGrouping: false, maximumFractionDigits: 20 });

export const writeNumber = (value) => (value == null ? "" : plain.format(value));

/** Null for an empty text. A refusal names `field`. */
export function readNumber(text, field, { whole = true } = {}) {
  if (!text.trim()) return null;
  const [, units, fraction] = NUMBER.exec(text.trim()) ?? [];
  if (!units || (whole && fraction)) throw refusal(whole ? "notWhole" : "notANumber", field, { example: writeNumber(7.5) });
  const value = Number(`${units.replace(/\D/g, "")}.${fraction ?? 0}`);
  if (value > Number.MAX_SAFE_INTEGER) throw refusal("invalidValue", field);
  return value;
}

/** "20,100" and "20 100" could each be one number or two, so a comma needs its space. */
export function readNumbers(text, field) {
  const items = text.split(/;|,\s|,$/).map((item) => item.trim()).filter(Boolean);
  if (items.some((item) => /[,\s]/.test(item))) throw refusal("notAList", field);
  return items.map((item) => readNumber(item, field));
}

/** A phone number that is to go in a path. The API reads it; a slash, or dots alone, would not get there. */
export function readPhone(text, field) {
  if (!text.trim()) throw refusal("required", field);
  if (!/\d/.test(text) || text.includes("/")) throw refusal("notOneNumber", field);
  return text.trim();
}

const DATE_ORDER = new Intl.DateTimeFormat(conventions, WESTERN).formatToParts().map(({ type }) => type).filter((type) => type !== "literal");
const HAS_AM_PM = new Intl.DateTimeFormat(conventions, { hour: "numeric" }).resolvedOptions().hour12;
const YEARS = { least: 1970, most: 8999 };
const DATE = /^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?!\d)(t|,?\s*(?:at|[àa]s|a las?|-)?\s*)(.*)$/;
const TIME = /^(\d{1,2})(?:[:.h](\d\d)(?::(\d\d))?)?\s*(?:(h|hs|hrs?|min)\.?|([ap])\.?\s?m\.?)?$/;

/** A day is held as ISO 8601 writes it, such as "2030-12-31". */
export function writeDay(isoDay) {
  const [year, month, day] = isoDay.split("-");
  return DATE_ORDER.map((name) => ({ year, month, day })[name]).join(DATE_ORDER[0] === "year" ? "-" : "/");
}

/** Null for an empty text. */
export function readDay(text, field) {
  if (!text.trim()) return null;
  try {
    return new Date(readWallTime(`${text.trim()} 00:00`, field)).toISOString().slice(0, 10);
  } catch (error) {
    throw error.reason === "yearOutOfRange" ? error : refusal("notADay", field, { example: exampleDay() });
  }
}

export const exampleDay = () => writeDay(`${new Date().getFullYear()}-12-31`);

/** A wall time is a zone's date and time of day, held as the Unix milliseconds that they would be in UTC. */
export function writeWallTime(wall) {
  const [year, month, day, hour, minute, second] = new Date(wall).toISOString().split(/\D/);
  const date = writeDay(`${year}-${month}-${day}`);
  const rest = second === "00" ? minute : `${minute}:${second}`;
  return HAS_AM_PM ? `${date} ${hour % 12 || 12}:${rest} ${hour < 12 ? "AM" : "PM"}` : `${date} ${hour}:${rest}`;
}

export function readWallTime(text, field) {
  const refuse = (reason) => refusal(reason, field, { example: exampleTime() });
  const [, first, second, third, joint, timeText] = DATE.exec(text.trim().toLowerCase()) ?? [];
  if (!first) throw refuse("notATime");
  if (!timeText) throw refuse("dateAlone");
  const order = first.length === 4 ? ["year", "month", "day"] : DATE_ORDER;
  const { year, month, day } = Object.fromEntries(order.map((name, at) => [name, [first, second, third][at]]));
  const [, hourText, minutes, seconds = 0, unit, half] = TIME.exec(timeText) ?? [];
  if (!(minutes || unit || half) || ![2, 4].includes(year.length)) throw refuse("notATime");

  let hour = Number(hourText);
  const fitsHalfDay = hour >= 1 && hour <= 12;
  if (half && !fitsHalfDay) throw refuse("noSuchTime");
  if (half) hour = (hour % 12) + (half === "p" ? 12 : 0);
  const isOn24HourClock = !HAS_AM_PM || joint === "t" || unit || hourText.startsWith("0");
  if (!half && fitsHalfDay && !isOn24HourClock) throw refuse("needsAmOrPm");

  const asked = [year.length === 2 ? 2000 + Number(year) : year, month, day, hour, minutes ?? 0, seconds].map(Number);
  if (asked[0] < YEARS.least || asked[0] > YEARS.most) throw refuse("yearOutOfRange");
  const wall = Date.UTC(asked[0], asked[1] - 1, ...asked.slice(2));
  // `Date` turns 31 February into March, which shows when the result is written out again.
  const got = new Date(wall).toISOString().split(/\D/).map(Number);
  if (asked.some((part, at) => part !== got[at])) throw refuse("noSuchTime");
  return wall;
}

/** Its day cannot be a month, so it shows the order. */
export const exampleTime = () => writeWallTime(Date.UTC(new Date().getFullYear(), 11, 31, 14, 30));
