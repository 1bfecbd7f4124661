// Labelled controls. Each takes the `value` and `set` of `useFields`.

import { html, useId } from "../core/preact.js";
import { locale, t } from "../core/words.js";
import { useWorkspace } from "../core/workspace.js";

const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const weekdayNames = new Intl.DateTimeFormat(locale, { weekday: "short" });
// 1 January 2024 was a Monday.
const weekdayName = (index) => weekdayNames.format(new Date(2024, 0, 1 + index));

function Field({ as, label, hint, value, set, beside, children, ...rest }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <div class="control">
        <${as} id=${id} value=${value} onInput=${(event) => set(event.target.value)}
          aria-describedby=${hint && `${id}-hint`} ...${rest}>${children}<//>
        ${beside}
      </div>
      ${hint && html`<p class="hint" id="${id}-hint">${hint}</p>`}
    </div>`;
}

export const Input = (props) => html`<${Field} as="input" autocomplete="off" ...${props} />`;
export const NumberInput = (props) => html`<${Input} type="number" min="0" ...${props} />`;
export const TextArea = (props) => html`<${Field} as="textarea" rows="4" ...${props} />`;

/** `options` are `[value, label]` pairs. */
export function Select({ options, ...rest }) {
  return html`<${Field} as="select" ...${rest}>${options.map(([value, label]) => html`<option value=${value}>${label}</option>`)}<//>`;
}

export function TimeInput({ hint = "", ...rest }) {
  const zone = t("zone.field", { zone: useWorkspace().clock.zoneName });
  return html`<${Input} type="datetime-local" step="any" max="8999-12-31T23:59" hint=${`${hint} ${zone}`.trim()} ...${rest} />`;
}

export function Switch({ label, hint, value, set }) {
  const id = useId();
  return html`
    <div class="switch">
      <input id=${id} type="checkbox" role="switch" checked=${value} onChange=${(event) => set(event.target.checked)}
        aria-describedby=${hint && `${id}-hint`} />
      <div><label for=${id}>${label}</label>${hint && html`<p class="hint" id="${id}-hint">${hint}</p>`}</div>
    </div>`;
}

export function Choice({ label, options, value, set }) {
  const name = useId();
  return html`
    <fieldset class="field">
      <legend>${label}</legend>
      <div class="chips">
        ${options.map(([option, text]) => html`
          <label><input type="radio" name=${name} checked=${option === value} onChange=${() => set(option)} />${text}</label>`)}
      </div>
    </fieldset>`;
}

export function Weekdays({ label, value, set }) {
  const toggle = (changed) => set(WEEKDAYS.filter((day) => value.includes(day) !== (day === changed)));
  return html`
    <fieldset class="field">
      <legend>${label}</legend>
      <div class="chips">
        ${WEEKDAYS.map((day, index) => html`
          <label>
            <input type="checkbox" checked=${value.includes(day)} required=${!value.length && !index} onChange=${() => toggle(day)} />
            ${weekdayName(index)}
          </label>`)}
      </div>
    </fieldset>`;
}

export const Pair = ({ children }) => html`<div class="pair">${children}</div>`;

export const More = ({ children }) => html`<details><summary>${t("form.more")}</summary><div class="fields">${children}</div></details>`;

export const optionsOf = (group, values) => values.map((value) => [value, t(`${group}.${value}`)]);
