// A browser's own date field takes its order from the browser's menus, not from the user's
// language, and forgets a half-typed value. So this one is text, and has that one only as a calendar.

import { html } from "../core/preact.js";
import { exampleTime, writeWallTime } from "../core/typing.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Calendar } from "./calendar.js";
import { Input } from "./fields.js";

function instantOf(text, clock) {
  try {
    return clock.read(text);
  } catch {
    return null;
  }
}

/** Its text is for `clock.read`. It spells out what it has understood, and in which zone. */
export function TimeInput({ hint, ...field }) {
  const { clock } = useWorkspace();
  const instant = instantOf(field.value, clock);
  const hints = [instant ? t("time.readAs", { time: clock.inFull(instant) }) : hint, t("zone.field", { zone: clock.zoneName })];
  const wall = instant ? new Date(clock.wallOf(instant)).toISOString().slice(0, 16) : null;
  const picked = ({ target }) => field.set(target.value && writeWallTime(target.valueAsNumber));
  const beside = html`<${Calendar} type="datetime-local" max="8999-12-31T23:59" value=${wall} onInput=${picked} />`;
  return html`<${Input} placeholder=${exampleTime()} hint=${hints.filter(Boolean).join(" ")} beside=${beside} ...${field} />`;
}
