// What was typed and not yet sent, kept in the browser so that it outlives a reload or an expired
// link. It is not in `sessionStorage`, because a new link usually opens in a new tab.

import { delMany, get as storedFile, keys as fileKeys, set as storeFile } from "../vendor/idb-keyval/idb-keyval.js";
import { newKey } from "./api.js";
import { signedOut, userKey } from "./session.js";
import { store } from "./store.js";

const PREFIX = "recado.draft.";
const TAB_KEY = "recado.tab";
// This is half of how long the API keeps a key's answer by default.
const KEPT_MS = 24 * 3_600_000;

if (!sessionStorage.getItem(TAB_KEY)) sessionStorage.setItem(TAB_KEY, newKey());
const thisTab = sessionStorage.getItem(TAB_KEY);

const newId = () => PREFIX + newKey();
const isTooOld = ({ at }) => at + KEPT_MS < Date.now();

/** This tab's drafts that are kept. */
export const drafts = new Set();
/** The user's stored drafts that another tab has open, or had when it was closed. */
export const draftsElsewhere = store([]);

/**
 * A store of `{typed, key, doubt}` and whatever else is given; see changes.js for the last two.
 * Only one with a `name` is kept, and only while it has something to lose.
 */
export function newDraft(state = {}, id = newId()) {
  const draft = store({ typed: {}, key: newKey(), doubt: null, ...state });
  const files = new Map();
  let discarded = false;

  function forget() {
    if (!drafts.delete(draft)) return;
    files.clear();
    localStorage.removeItem(id);
    dropUnusedFiles();
  }

  // Files are too large for `localStorage`, and are written once rather than at each keystroke.
  function withoutFiles(_, value) {
    if (!(value instanceof File)) return value;
    if (!files.has(value)) {
      files.set(value, `${id} ${newKey()}`);
      storeFile(files.get(value), value).catch(console.warn);
    }
    return { storedFile: files.get(value) };
  }

  draft.update = (changes) => {
    const state = { ...draft.get(), ...changes };
    draft.set(state);
    if (discarded || !state.name || !(state.doubt || Object.keys(state.typed).length)) return forget();
    drafts.add(draft);
    // A tab whose link has expired lets go of its drafts, so that the next one opens them.
    const record = { user: userKey, tab: signedOut.get() ? null : thisTab, at: Date.now(), state };
    try {
      localStorage.setItem(id, JSON.stringify(record, withoutFiles));
    } catch (full) {
      console.warn(full);
    }
  };
  // Two tabs with one draft could each send it under a key of its own, so the last to take it has it.
  draft.onChangedElsewhere = ({ key, oldValue, newValue }) => {
    if (key !== id) return;
    files.clear();
    if (newValue === null && isTooOld(JSON.parse(oldValue))) return draft.update();
    drafts.delete(draft);
    id = newId();
    draft.update({ typed: {}, key: newKey(), doubt: null, wasTaken: true });
  };
  draft.discard = () => {
    discarded = true;
    forget();
  };
  return draft;
}

/** Makes a stored draft this tab's. */
export async function adopt({ id, state }) {
  const draft = newDraft({ ...state, typed: await withFiles(state.typed), props: await withFiles(state.props) }, id);
  draft.update();
  listElsewhere();
  return draft;
}

export function discardStored({ id }) {
  localStorage.removeItem(id);
  listElsewhere();
  return dropUnusedFiles();
}

export function discardAll() {
  drafts.forEach((draft) => draft.discard());
  return Promise.all(stored().filter(({ user }) => user === userKey).map(discardStored));
}

/** Fills `drafts` with those from before a reload, and those that an expired link left behind. */
export async function loadDrafts() {
  stored().filter(isTooOld).forEach(discardStored);
  // A page can end between dropping a draft and dropping its files.
  await dropUnusedFiles();
  const ours = stored().filter(({ user, tab }) => user === userKey && [null, thisTab].includes(tab));
  await Promise.all(ours.map(adopt));
  listElsewhere();
  addEventListener("storage", (event) => {
    drafts.forEach((draft) => draft.onChangedElsewhere(event));
    listElsewhere();
  });
  signedOut.watch(() => drafts.forEach((draft) => draft.update()));
}

function stored() {
  const ids = Object.keys(localStorage).filter((id) => id.startsWith(PREFIX));
  return ids.map((id) => ({ id, ...JSON.parse(localStorage.getItem(id)) }));
}

function listElsewhere() {
  draftsElsewhere.set(stored().filter(({ user, tab }) => user === userKey && tab !== thisTab));
}

async function withFiles(values = {}) {
  const revived = async ([name, value]) => [name, value?.storedFile ? await storedFile(value.storedFile).catch(() => null) : value];
  return Object.fromEntries(await Promise.all(Object.entries(values).map(revived)));
}

function dropUnusedFiles() {
  const isUnused = (key) => key.startsWith(PREFIX) && !localStorage.getItem(key.split(" ")[0])?.includes(key);
  return fileKeys().then((all) => delMany(all.filter(isUnused))).catch(console.warn);
}
