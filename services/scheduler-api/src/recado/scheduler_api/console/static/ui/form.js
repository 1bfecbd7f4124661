import { ApiError, refusal } from "../core/api.js";
import { isDoubt, settle } from "../core/changes.js";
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

/** The `values` that differ from `base`. An edit sends only these. */
export const changedFrom = (base, values) => Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== base[name]));

/**
 * A form's `values` are `base` with what was typed on top, so the fields that nobody has touched
 * follow the server. `prepare(values, touched)` gives the change to make, or throws a refusal. What
 * was typed is dropped once the change is made, unless its `cameToNothing(record)` is true.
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
  useLayoutEffect(() => () => (isShown.current = false), []);

  function prepareFromDraft() {
    const { typed } = draft.get();
    const change = prepare({ ...base, ...typed }, Object.keys(typed));
    function done(record) {
      if (!change.cameToNothing?.(record)) draft.update({ typed: {} });
      setError(undefined);
      change.done(record);
    }
    return { ...change, done };
  }
  // A form that was closed while its request was under way no longer checks, and has given up its key.
  const report = (fault) => (isShown.current ? setError(fault) : toastError(isDoubt(fault) ? new ApiError("unknownOutcome") : fault));
  const change = useChange(draft, prepareFromDraft, report);
  // What is typed while a request's outcome is open would be dropped when that turns out well.
  const isLocked = change.busy || change.mustCheck;

  const values = { ...base, ...typed };
  function bind(name, apiName = name) {
    const isAtFault = isAbout(error, apiName);
    function set(value) {
      if (isLocked) return;
      draft.update({ typed: { ...draft.get().typed, [name]: value }, editedSince: true });
      // A refusal of any field may have been about the file that is now replaced.
      if (isAtFault || values[name] instanceof File) setError(undefined);
    }
    return { name: apiName, value: values[name], set, fault: isAtFault && explainError(error) };
  }
  function undo() {
    draft.update({ typed: {} });
    settle(draft);
    setError(undefined);
  }
  return { ...change, isLocked, isTouched: Object.keys(typed).length > 0, values, bind, undo, error, setError };
}

/** Shows a `useForm`. Its button makes the form's change, or runs `instead`. No `verb`, no button. */
export function Form({ form, verb, instead, look = "primary", readOnly = false, beside, children }) {
  const { error, doubt, busy, mustCheck, isLocked } = form;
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
    // The fields are about to be locked, and one that had the focus would lose it.
    node.current.querySelector("[type=submit]").focus({ preventScroll: true });
    if (instead && !mustCheck) form.run(instead);
    else form.submit();
  }
  const once = (event) => isRepeatClick(event) && event.preventDefault();
  return html`
    <form class="form" ref=${node} noValidate onSubmit=${onSubmit}>
      <div class="fields"><fieldset class="fields" disabled=${readOnly || isLocked}>${children}</fieldset></div>
      ${(verb || beside) && html`
        <div class="form-foot">
          ${doubt && html`<${Notice} role="alert">${t(`error.${doubt}`)}<//>`}
          ${unplaced && !isDoubt(unplaced) && html`<${Problem} error=${unplaced} />`}
          <div class="actions">
            ${beside}
            ${verb && html`<${Button} type="submit" look=${look} busy=${busy} onClick=${once}>${mustCheck ? t("action.checkAgain") : verb}<//>`}
          </div>
        </div>`}
    </form>`;
}
