import { refusal } from "../core/api.js";
import { newDraft } from "../core/drafts.js";
import { explainError, fieldOf } from "../core/explain.js";
import { createContext, html, useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../core/preact.js";
import { t } from "../core/words.js";
import { Button, isRepeatClick } from "./button.js";
import { useChange } from "./change.js";
import { Notice, Problem } from "./notice.js";
import { toastError } from "./toasts.js";

/** The draft that the form inside it is typed into. A dialog gives one by itself. */
export const DraftContext = createContext();

export const isAbout = (error, field) => `${fieldOf(error)}.`.startsWith(`${field}.`);

/**
 * A form's `values` are `base` with what was typed on top, so the fields that nobody has touched
 * follow the server. `prepare(values, touched)` gives the change to make, or throws a refusal.
 *
 * `bind(name, apiName)` gives a field its `value`, its `set`, and the `fault` that a refusal names
 * it in. Name a field as the API does, and `apiName` is not needed.
 */
export function useForm(base, prepare) {
  const given = useContext(DraftContext);
  const draft = useMemo(() => given ?? newDraft(), []);
  const { typed } = draft.use();
  const [error, setError] = useState();
  const isShown = useRef(true);
  useEffect(() => () => (isShown.current = false), []);

  function prepareFromDraft() {
    const sent = draft.get().typed;
    const change = prepare({ ...base, ...sent }, Object.keys(sent));
    function done(record) {
      // What was typed while the request was under way has not been saved, and stays.
      const newer = Object.entries(draft.get().typed).filter(([name, value]) => value !== sent[name]);
      draft.update({ typed: Object.fromEntries(newer) });
      setError(undefined);
      change.done(record);
    }
    return { ...change, done };
  }
  // The form may have been closed while its request was under way.
  const change = useChange(draft, prepareFromDraft, (fault) => (isShown.current ? setError(fault) : toastError(fault)));

  const values = { ...base, ...typed };
  function bind(name, apiName = name) {
    const isAtFault = isAbout(error, apiName);
    function set(value) {
      draft.update({ typed: { ...draft.get().typed, [name]: value }, editedSince: true });
      // A refusal of any field may have been about the file that is now replaced.
      if (isAtFault || values[name] instanceof File) setError(undefined);
    }
    return { name: apiName, value: values[name], set, fault: isAtFault && explainError(error) };
  }
  function undo() {
    draft.update({ typed: {}, editedSince: true });
    setError(undefined);
  }
  return { ...change, values, typed, bind, undo, error, setError };
}

/** Shows a `useForm`. Its button makes the form's change, or runs `instead`. No `verb`, no button. */
export function Form({ form, verb, instead, look = "primary", beside, children }) {
  const { error, doubt, busy, mustCheck } = form;
  const node = useRef();
  const [unplaced, setUnplaced] = useState();
  useLayoutEffect(() => {
    const control = fieldOf(error) && node.current.querySelector("[aria-invalid=true]");
    if (control) control.focus();
    setUnplaced(control ? undefined : error);
  }, [error]);
  useEffect(() => void node.current.querySelector(".form-foot .notice")?.scrollIntoView({ block: "nearest" }), [unplaced, doubt]);

  function onSubmit(event) {
    event.preventDefault();
    if (busy || !verb) return;
    // The browser's own bubbles would be in its language, which may not be the console's.
    const isEmpty = (control) => control.required && (control.validity.valueMissing || !control.value.trim());
    const empty = !mustCheck && [...node.current.elements].find(isEmpty);
    form.setError(empty ? refusal("required", empty.name) : undefined);
    if (empty) return;
    if (instead && !mustCheck) form.run(instead);
    else form.submit();
  }
  const once = (event) => isRepeatClick(event) && event.preventDefault();
  const isOnlyDoubt = ["unchecked", "noTrace"].includes(unplaced?.code);
  return html`
    <form class="form" ref=${node} noValidate onSubmit=${onSubmit}>
      <div class="fields">${children}</div>
      ${(verb || beside) && html`
        <div class="form-foot">
          ${doubt && html`<${Notice} role="alert">${t(`error.${doubt}`)}<//>`}
          ${unplaced && !isOnlyDoubt && html`<${Problem} error=${unplaced} />`}
          <div class="actions">
            ${beside}
            ${verb && html`<${Button} type="submit" look=${look} busy=${busy} onClick=${once}>${mustCheck ? t("action.checkAgain") : verb}<//>`}
          </div>
        </div>`}
    </form>`;
}
