// Calendar days, held as ISO 8601 writes them. They belong to no zone, so they are reckoned in UTC.

import { locale } from "./words.js";

const DAY_MS = 86_400_000;
const formatter = (options) => {
  const format = new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options });
  return (day) => format.format(new Date(day));
};

export const dayAt = (ms) => new Date(ms).toISOString().slice(0, 10);
export const isDay = (text) => /^[1-8]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && dayAt(text) === text;
export const addDays = (day, count) => dayAt(Date.parse(day) + count * DAY_MS);
export const firstOfMonth = (day) => `${day.slice(0, 8)}01`;

/** Both ends are included. */
export const countDays = (from, to) => (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
export const eachDay = (from, to) => Array.from({ length: countDays(from, to) }, (_, index) => addDays(from, index));

export const briefDay = formatter({ day: "numeric", month: "short" });
export const tinyDay = formatter({ day: "2-digit", month: "2-digit" });
export const dayInFull = formatter({ dateStyle: "long" });
