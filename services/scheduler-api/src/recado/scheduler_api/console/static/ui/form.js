import { explainError } from "../core/explain.js";
import { html, useEffect, useRef, useState } from "../core/preact.js";
import { useWorkspace } from "../core/workspace.js";
import { Button, isRepeatClick, useAction } from "./button.js";
import { Problem } from "./states.js";
import { toast } from "./toasts.js";

/** A form's values, and `bind(name)`, which gives a field its `value` and `set`. */
export function useFields(initial) {
  const [values, setValues] = useState(initial);
  const bind = (name) => ({ value: values[name], set: (value) => setValues((last) => ({ ...last, [name]: value })) });
  return [values, bind];
}

/** Calls `submit(key)`, and on a refusal keeps what was typed and says why. No `verb`, no button. */
export function Form({ submit, verb, look = "primary", beside, children }) {
  const [error, setError] = useState();
  const foot = useRef();
  const rules = useWorkspace().settings.scheduledMessages;
  // The form may have been closed while its request was under way.
  const [busy, run] = useAction((fault) => (foot.current ? setError(fault) : toast(explainError(fault, rules).text, "bad")));
  useEffect(() => void (error && foot.current?.scrollIntoView({ block: "nearest" })), [error]);
  function onSubmit(event) {
    event.preventDefault();
    setError(undefined);
    run(submit);
  }
  const once = (event) => isRepeatClick(event) && event.preventDefault();
  // The browser cannot point at a field that is folded away.
  const unfold = (event) => event.target.closest("details")?.setAttribute("open", "");
  return html`
    <form class="form" onSubmit=${onSubmit} onInvalidCapture=${unfold}>
      <div class="fields">${children}</div>
      ${(verb || beside) && html`
        <div class="form-foot" ref=${foot}>
          ${error && html`<${Problem} error=${error} />`}
          <div class="actions">
            ${beside}
            ${verb && html`<${Button} type="submit" look=${look} busy=${busy} onClick=${once}>${verb}<//>`}
          </div>
        </div>`}
    </form>`;
}
