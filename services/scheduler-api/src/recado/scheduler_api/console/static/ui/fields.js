// Labelled controls. Each takes the `name`, `value`, `set` and `fault` that a form's `bind` gives.

import { html, useId, useLayoutEffect, useRef } from "../core/preact.js";
import { t, weekdayName, WEEKDAYS } from "../core/words.js";
import { Button } from "./button.js";

/** `[the attributes of a control, the fault and hint that go under it]`. */
export function useNotes({ fault, hint }) {
  const id = useId();
  const notes = html`
    <div id=${id} class="notes">
      ${fault && html`<${Fault} text=${fault} />`}
      ${hint && html`<p class="hint">${hint}</p>`}
    </div>`;
  return [{ "aria-describedby": id, "aria-invalid": fault ? "true" : undefined }, notes];
}

function Fault({ text }) {
  const node = useRef();
  useLayoutEffect(() => {
    node.current.closest("details")?.setAttribute("open", "");
    node.current.scrollIntoView({ block: "nearest" });
  }, [text]);
  return html`<p class="fault" role="alert" ref=${node}>${text}</p>`;
}

function Field({ as, label, hint, fault, value, set, beside, children, ...rest }) {
  const id = useId();
  const [described, notes] = useNotes({ fault, hint });
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <div class="control">
        <${as} id=${id} value=${value} onInput=${(event) => set(event.target.value)} ...${described} ...${rest}>${children}<//>
        ${beside}
      </div>
      ${notes}
    </div>`;
}

export const Input = (props) => html`<${Field} as="input" autocomplete="off" ...${props} />`;
export const TextArea = (props) => html`<${Field} as="textarea" rows="4" ...${props} />`;
/** Its text is for `readNumber`. A browser's own number field takes a Brazilian's 1.000 for 1. */
export const NumberInput = (props) => html`<${Input} inputmode="numeric" ...${props} />`;

/** `options` are `[value, label]` pairs. One with a third item, `true`, shows but cannot be chosen. */
export function Select({ options, ...rest }) {
  const option = ([value, label, disabled]) => html`<option value=${value} disabled=${disabled}>${label}</option>`;
  return html`<${Field} as="select" ...${rest}>${options.map(option)}<//>`;
}

export function Switch({ label, hint, fault, value, set }) {
  const id = useId();
  const [described, notes] = useNotes({ fault, hint });
  return html`
    <div class="switch">
      <input id=${id} type="checkbox" role="switch" checked=${value} onChange=${(event) => set(event.target.checked)} ...${described} />
      <div><label for=${id}>${label}</label>${notes}</div>
    </div>`;
}

/** `control(value)` gives the attributes of that option's input. */
function Chips({ label, options, fault, control }) {
  const [described, notes] = useNotes({ fault });
  return html`
    <fieldset class="field">
      <legend>${label}</legend>
      <div class="chips">${options.map(([option, text]) => html`<label><input ...${control(option)} ...${described} />${text}</label>`)}</div>
      ${notes}
    </fieldset>`;
}

export function Choice({ name, value, set, ...rest }) {
  const control = (option) => ({ type: "radio", name, checked: option === value, onChange: () => set(option) });
  return html`<${Chips} control=${control} ...${rest} />`;
}

/** `value` is the list of the options that are ticked. It may hold others, which stay. */
export function Ticks({ name, value, set, ...rest }) {
  const toggle = (option) => set(value.includes(option) ? value.filter((other) => other !== option) : [...value, option]);
  const control = (option) => ({ type: "checkbox", name, checked: value.includes(option), onChange: () => toggle(option) });
  return html`<${Chips} control=${control} ...${rest} />`;
}

export function Weekdays({ name, value, set, ...rest }) {
  const toggle = (changed) => set(WEEKDAYS.filter((day) => value.includes(day) !== (day === changed)));
  const control = (day) => ({ type: "checkbox", name, checked: value.includes(day), required: !value.length, onChange: () => toggle(day) });
  return html`<${Chips} options=${WEEKDAYS.map((day) => [day, weekdayName(day)])} control=${control} ...${rest} />`;
}

/** Buttons that fill a field. `options` are `[label, a function that gives the value]` pairs. */
export function Shortcuts({ options, set }) {
  return html`
    <div class="shortcuts">
      ${options.map(([label, value]) => html`<${Button} look="small" onClick=${() => set(value())}>${label}<//>`)}
    </div>`;
}

export const Pair = ({ children }) => html`<div class="pair">${children}</div>`;

export function More({ label = t("form.more"), open, children }) {
  return html`<details open=${open}><summary>${label}</summary><div class="fields">${children}</div></details>`;
}

export const optionsOf = (group, values) => values.map((value) => [value, t(`${group}.${value}`)]);
