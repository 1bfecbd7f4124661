// Shows and reads times in the tenant's zone, or in the browser's while the tenant has none.

import { ApiError } from "./api.js";
import { locale, t } from "./words.js";

const DAY_MS = 86_400_000;
const TIME = { hour: "numeric", minute: "2-digit" };

export function clockIn(tenantZone) {
  const format = (options, language = locale) =>
    new Intl.DateTimeFormat(language, { timeZone: tenantZone ?? undefined, ...options });
  const device = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zone = format({}).resolvedOptions().timeZone;
  const time = format(TIME);
  const preciseTime = format({ ...TIME, second: "2-digit" });
  const thisYear = format({ weekday: "short", day: "numeric", month: "short" });
  const otherYear = format({ dateStyle: "medium" });
  // Swedish writes dates as ISO 8601 does.
  const iso = format({ dateStyle: "short", timeStyle: "short" }, "sv-SE");

  /** An instant as the value of a datetime-local input. */
  const wall = (at) => iso.format(new Date(at)).replace(" ", "T");
  const dateOf = (at) => wall(at).slice(0, 10);
  const dateIn = (days) => new Date(Date.parse(dateOf(Date.now())) + days * DAY_MS).toISOString().slice(0, 10);

  function day(at) {
    const days = (Date.parse(dateOf(at)) - Date.parse(dateIn(0))) / DAY_MS;
    if (Math.abs(days) <= 1) return [t("time.yesterday"), t("time.today"), t("time.tomorrow")][days + 1];
    return (dateOf(at).slice(0, 4) === dateIn(0).slice(0, 4) ? thisYear : otherYear).format(new Date(at));
  }

  /** A datetime-local value for the API, which reads a time without an offset in the tenant's zone. */
  function forApi(value) {
    if (!value || tenantZone) return value || undefined;
    const instant = new Date(value);
    if (wall(instant) !== value.slice(0, 16)) throw new ApiError("invalidDate", "", 400);
    return instant.toISOString();
  }

  const name = (tenantZone ?? zone).replaceAll("_", " ");
  const offset = format({ timeZoneName: "shortOffset" }).formatToParts().find((part) => part.type === "timeZoneName");
  const names = { zone: `${name} (${offset.value})`, device: device.replaceAll("_", " ") };
  const clockTime = (at, { seconds = false } = {}) => (seconds ? preciseTime : time).format(new Date(at));
  return {
    zoneName: names.zone,
    note: t(!tenantZone ? "zone.unset" : zone === device ? "zone.same" : "zone.other", names),
    time: clockTime,
    moment: (at, options) => `${day(at)}, ${clockTime(at, options)}`,
    day,
    dateIn,
    wall,
    forApi,
  };
}
