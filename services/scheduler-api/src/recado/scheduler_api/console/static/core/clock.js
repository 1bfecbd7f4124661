// Shows and reads times in the tenant's zone, or in the browser's while the tenant has none.

import { refusal } from "./api.js";
import { readWallTime, writeWallTime } from "./typing.js";
import { locale, t } from "./words.js";

const DAY_MS = 86_400_000;
const HOUR_MS = 3_600_000;
const TIME = { hour: "numeric", minute: "2-digit" };
const spaced = (zone) => zone.replaceAll("_", " ");

/** The server's list of zones may be newer than the browser's. */
function isKnown(timeZone) {
  try {
    return Boolean(timeZone && new Intl.DateTimeFormat(locale, { timeZone }));
  } catch {
    return false;
  }
}

export function clockIn(tenantZone) {
  const device = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const timeZone = isKnown(tenantZone) ? tenantZone : device;
  const format = (options, language = locale) => new Intl.DateTimeFormat(language, { timeZone, ...options });
  const time = format(TIME);
  const preciseTime = format({ ...TIME, second: "2-digit" });
  const thisYear = format({ weekday: "short", day: "numeric", month: "short" });
  const otherYear = format({ dateStyle: "medium" });
  const inFull = format({ dateStyle: "full", timeStyle: "short" });
  // Swedish writes dates as ISO 8601 does.
  const iso = format({ dateStyle: "short", timeStyle: "medium" }, "sv-SE");

  const wallOf = (at) => Date.parse(`${iso.format(new Date(at)).replace(" ", "T")}Z`);
  const dayOf = (at) => Math.floor(wallOf(at) / DAY_MS);
  const yearOf = (at) => new Date(wallOf(at)).getUTCFullYear();

  function day(at) {
    const days = dayOf(at) - dayOf(Date.now());
    if (Math.abs(days) <= 1) return [t("time.yesterday"), t("time.today"), t("time.tomorrow")][days + 1];
    return (yearOf(at) === yearOf(Date.now()) ? thisYear : otherYear).format(new Date(at));
  }

  /**
   * What was typed, as an instant for the API, or null for nothing. The API would read a time without
   * an offset in the tenant's zone, which may no longer be the one that the form showed.
   */
  function read(text, field) {
    if (!text.trim()) return null;
    const wall = readWallTime(text, field);
    const offsets = new Set([wall - DAY_MS, wall + DAY_MS].map((at) => wallOf(at) - at));
    const instants = [...offsets].map((offset) => wall - offset).filter((at) => wallOf(at) === wall);
    if (instants.length !== 1) throw refusal(instants.length ? "repeatedTime" : "skippedTime", field, { zone: timeZone });
    return new Date(instants[0]).toISOString();
  }

  const offset = format({ timeZoneName: "shortOffset" }).formatToParts().find((part) => part.type === "timeZoneName");
  const names = { zone: `${spaced(timeZone)} (${offset.value})`, device: spaced(device) };
  const isDevices = format({}).resolvedOptions().timeZone === device;
  const situation = !tenantZone ? "unset" : timeZone !== tenantZone ? "unknown" : isDevices ? "same" : "other";
  const clockTime = (at, { seconds = false } = {}) => (seconds ? preciseTime : time).format(new Date(at));
  return {
    zoneName: names.zone,
    note: t(`zone.${situation}`, names),
    time: clockTime,
    moment: (at, options) => `${day(at)}, ${clockTime(at, options)}`,
    inFull: (at) => inFull.format(new Date(at)),
    day,
    wallOf,
    read,
    write: (at) => (at ? writeWallTime(wallOf(at)) : ""),
    writeDayAhead: (days, hour) => writeWallTime((dayOf(Date.now()) + days) * DAY_MS + hour * HOUR_MS),
  };
}
