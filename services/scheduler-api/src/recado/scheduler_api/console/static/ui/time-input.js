// A browser's own date field takes its order from the browser's menus, not from the user's
// language, and forgets a half-typed value. So this one is text, and has that one only as a calendar.

import { html, useRef } from "../core/preact.js";
import { exampleTime, writeWallTime } from "../core/typing.js";
import { t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";
import { Button } from "./button.js";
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
  const calendar = useRef();
  const instant = instantOf(field.value, clock);
  const hints = [instant ? t("time.readAs", { time: clock.inFull(instant) }) : hint, t("zone.field", { zone: clock.zoneName })];
  function openCalendar() {
    calendar.current.value = instant ? new Date(clock.wallOf(instant)).toISOString().slice(0, 16) : "";
    calendar.current.showPicker();
  }
  const picked = ({ target }) => field.set(target.value && writeWallTime(target.valueAsNumber));
  const beside = html`
    <input ref=${calendar} class="calendar" type="datetime-local" max="8999-12-31T23:59" tabindex="-1" aria-hidden="true" onInput=${picked} />
    <${Button} icon="calendar" label=${t("time.pick")} onClick=${openCalendar} />`;
  return html`<${Input} placeholder=${exampleTime()} hint=${hints.filter(Boolean).join(" ")} beside=${beside} ...${field} />`;
}
