// A length of time, which is typed in minutes, hours or days, and which the API takes in seconds.

import { refusal } from "./api.js";
import { readNumber } from "./typing.js";
import { locale } from "./words.js";

export const UNIT_SECONDS = { minute: 60, hour: 3600, day: 86_400 };
const MOST_SECONDS = 366 * UNIT_SECONDS.day;

export const noDelay = (name) => ({ [name]: "", [`${name}.unit`]: "day" });

/** The seconds in the form's field `name`, or null where it is empty. */
export function readDelay(values, name) {
  const amount = readNumber(values[name], name, { whole: false });
  const unit = UNIT_SECONDS[values[`${name}.unit`]];
  // The API would name its limit in seconds.
  if (amount * unit > MOST_SECONDS) throw refusal("aboveMost", name, { most: MOST_SECONDS / unit });
  return amount === null ? null : Math.round(amount * unit);
}

export function describeDelay(seconds) {
  const [unit, size] = Object.entries(UNIT_SECONDS).findLast(([, size]) => seconds >= size && seconds % size === 0) ?? ["second", 1];
  return new Intl.NumberFormat(locale, { style: "unit", unit, unitDisplay: "long" }).format(seconds / size);
}
