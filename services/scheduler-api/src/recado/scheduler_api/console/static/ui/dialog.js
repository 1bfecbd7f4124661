// Dialogs live outside the pages, so one stays open when a refresh removes the row that opened it.

import { clockIn } from "../core/clock.js";
import { newDraft } from "../core/drafts.js";
import { createContext, html, useContext, useEffect, useId, useLayoutEffect, useMemo, useRef } from "../core/preact.js";
import { guardBack, onBack } from "../core/router.js";
import { store } from "../core/store.js";
import { t } from "../core/words.js";
import { useWorkspace, Workspace } from "../core/workspace.js";
import { Button } from "./button.js";
import { placeOf } from "./focus.js";
import { DraftContext, Form, useForm } from "./form.js";
import { Guard } from "./guard.js";

const open = store([]);
const Leave = createContext();

/**
 * Shows `view` with `props` and a `close` function, which it also returns. What is typed into a view
 * that has a `draftName` is kept, so its props must be JSON or files, and kept-drafts.js must list it.
 */
export function openDialog(view, props = {}, draft = newDraft({ name: view.draftName, props })) {
  let closeQuestion;
  function close() {
    closeQuestion?.();
    draft.discard();
    open.set(open.get().filter((other) => other !== entry));
  }
  function leave() {
    if (hasTyping(draft)) closeQuestion = openDialog(DiscardQuestion, { discard: close, inDoubt: Boolean(draft.get().doubt) });
    else close();
  }
  const entry = { view, props, draft, close, leave };
  open.set([...open.get(), entry]);
  return close;
}

function hasTyping(draft) {
  const { name, typed, doubt } = draft.get();
  return Boolean(name && (doubt || Object.values(typed).some((value) => value?.trim?.() ?? value != null)));
}

onBack(() => {
  const hasDraft = open.get().some(({ draft }) => hasTyping(draft));
  if (hasDraft) open.get().at(-1).leave();
  else open.get().forEach(({ close }) => close());
  return hasDraft;
});

export const Dialogs = () => open.use().map((entry) => html`<${Opened} key=${entry} ...${entry} />`);

/** An admin may change the zone or the accounts meanwhile, and the form must mean what it shows. */
function Opened({ view, props, draft, close, leave }) {
  const workspace = useWorkspace();
  const { accountId, zone } = useMemo(() => {
    const openedWith = draft.get().openedWith ?? { accountId: workspace.account?.id, zone: workspace.settings.timezone };
    draft.update({ openedWith });
    return openedWith;
  }, []);
  const clock = useMemo(() => clockIn(zone), []);
  const account = workspace.accounts.find(({ id }) => id === accountId) ?? { id: accountId };
  useEffect(() => {
    const follow = () => (draft.get().wasTaken ? close() : hasTyping(draft) && guardBack());
    follow();
    return draft.watch(follow);
  }, []);
  const frame = (notice) => html`<${Dialog} title="recado" size="narrow"><div class="fields">${notice}</div><//>`;
  return html`
    <${Workspace.Provider} value=${{ ...workspace, clock, account }}>
      <${DraftContext.Provider} value=${draft}>
        <${Leave.Provider} value=${leave}><${Guard} frame=${frame}><${view} ...${props} close=${close} /><//><//>
      <//>
    <//>`;
}

/** With `ofAccount`, it names the WhatsApp account that it acts on. */
export function Dialog({ title, ofAccount = false, size = "", children }) {
  const { account } = useWorkspace();
  const leave = useContext(Leave);
  const dialog = useRef();
  const titleId = useId();
  useLayoutEffect(() => {
    const node = dialog.current;
    const focusOpener = placeOf(document.activeElement);
    node.showModal();
    node.querySelector("[data-first]")?.focus();
    return () => {
      node.close();
      queueMicrotask(focusOpener);
    };
  }, []);
  function onKeyDown(event) {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) leave();
  }
  // A phone's back gesture closes a dialog without asking the page, so it is opened again first.
  function onClose({ target }) {
    if (!target.isConnected) return;
    target.showModal();
    leave();
  }
  return html`
    <dialog ref=${dialog} class=${size} aria-labelledby=${titleId} onKeyDown=${onKeyDown} onClose=${onClose}>
      <div class="dialog-head">
        <div>
          <h2 id=${titleId}>${title}</h2>
          ${ofAccount && html`<p class="hint">${t("account.named", { account: account.id })}</p>`}
        </div>
        <${Button} look="quiet" icon="close" label=${t("action.close")} onClick=${leave} />
      </div>
      ${children}
    </dialog>`;
}

function DiscardQuestion({ discard, inDoubt, close }) {
  return html`
    <${Dialog} title=${t("draft.discard.title")} size="narrow">
      <div class="fields"><p>${inDoubt ? t("draft.discard.inDoubt") : t("draft.discard.text")}</p></div>
      <div class="form-foot">
        <div class="actions">
          <${Button} data-first onClick=${close}>${t("draft.keep")}<//>
          <${Button} look="danger" onClick=${discard}>${t("draft.discard")}<//>
        </div>
      </div>
    <//>`;
}

/** Asks before a `change`. The focus starts on the way out. */
export const confirm = (question) => openDialog(Confirmation, question);

export function Confirmation({ title, text, verb, change, ofAccount, close, children }) {
  function done(record) {
    close();
    change.done(record);
  }
  const form = useForm({}, () => ({ ...change, done }));
  const back = html`<${Button} data-first disabled=${form.busy} onClick=${close}>${t("action.back")}<//>`;
  return html`
    <${Dialog} title=${title} ofAccount=${ofAccount} size="narrow">
      <${Form} form=${form} verb=${verb} look="danger" beside=${back}>${children}<p>${text}</p><//>
    <//>`;
}
