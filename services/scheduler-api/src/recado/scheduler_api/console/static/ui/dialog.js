// Dialogs live outside the pages, so one stays open when a refresh removes the row that opened it.

import { html, useId, useLayoutEffect, useRef } from "../core/preact.js";
import { store } from "../core/store.js";
import { t } from "../core/words.js";
import { Button } from "./button.js";
import { Form } from "./form.js";

const open = store([]);
addEventListener("popstate", () => open.set([]));

/** Shows `view` with `props` and a `close` function. */
export function openDialog(view, props = {}) {
  const entry = { view, props, close: () => open.set(open.get().filter((other) => other !== entry)) };
  open.set([...open.get(), entry]);
}

export const Dialogs = () => open.use().map((entry) => html`<${entry.view} key=${entry} ...${entry.props} close=${entry.close} />`);

export function Dialog({ title, close, size = "", children }) {
  const dialog = useRef();
  const titleId = useId();
  useLayoutEffect(() => {
    const node = dialog.current;
    const opener = document.activeElement;
    node.showModal();
    node.querySelector("[data-first]")?.focus();
    return () => {
      node.close();
      if (!opener.isConnected) document.querySelector("main").focus();
    };
  }, []);
  // The event also follows the clean-up above, when one step of a dialog gives way to the next.
  const closed = ({ target }) => target.isConnected && close();
  return html`
    <dialog ref=${dialog} class=${size} aria-labelledby=${titleId} onClose=${closed}>
      <div class="dialog-head">
        <h2 id=${titleId}>${title}</h2>
        <${Button} look="quiet" icon="close" label=${t("action.close")} onClick=${close} />
      </div>
      ${children}
    </dialog>`;
}

/** Asks before `action(key)`. The focus starts on the way out. */
export const confirm = (question) => openDialog(Confirmation, question);

function Confirmation({ title, text, verb, action, close }) {
  const back = html`<${Button} data-first onClick=${close}>${t("action.back")}<//>`;
  return html`
    <${Dialog} title=${title} close=${close} size="narrow">
      <${Form} verb=${verb} look="danger" beside=${back} submit=${(key) => action(key).then(close)}><p>${text}</p><//>
    <//>`;
}
