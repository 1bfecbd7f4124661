import { html, useRef } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";

/** A button that opens the browser's own date field at `value`. That field is otherwise hidden. */
export function Calendar({ value, ...field }) {
  const input = useRef();
  function open() {
    input.current.value = value ?? "";
    input.current.showPicker();
  }
  return html`
    <input ref=${input} class="calendar" tabindex="-1" aria-hidden="true" ...${field} />
    <${Button} icon="calendar" label=${t("time.pick")} onClick=${open} />`;
}
