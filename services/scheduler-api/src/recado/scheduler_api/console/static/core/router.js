// The address bar holds the page and its filters, so reload, back and bookmarks all work.

import { present } from "./api.js";
import { html } from "./preact.js";
import { store } from "./store.js";

const here = () => ({ path: location.pathname, query: Object.fromEntries(new URLSearchParams(location.search)) });

export const place = store(here());

// While there is a draft, a copy of the present address is on top of the history. Back then only
// removes the copy, and the console can ask before anything is left.
let isOnCopy = Boolean(history.state?.isCopy);
let keepsUserHere = () => false;

export function guardBack() {
  if (!isOnCopy) history.pushState({ isCopy: true }, "");
  isOnCopy = true;
}

/** `listener` returns true to keep the user where they are. */
export const onBack = (listener) => (keepsUserHere = listener);

addEventListener("popstate", ({ state }) => {
  // A new sign-in link also comes as this event, and link.js takes it.
  if (location.hash) return;
  const leftCopy = isOnCopy && location.pathname + location.search === href(place.get().path, place.get().query);
  isOnCopy = Boolean(state?.isCopy);
  place.set(here());
  if (keepsUserHere()) guardBack();
  else if (leftCopy) history.back();
});

export function href(path, query = {}) {
  const search = String(new URLSearchParams(present(query)));
  return search ? `${path}?${search}` : path;
}

export function go(url, { replace = false } = {}) {
  history[replace || isOnCopy ? "replaceState" : "pushState"](null, "", url);
  isOnCopy = false;
  place.set(here());
}

/** Changes some of the page's filters, and goes back to its first page unless one is given. */
export function filter(changes, options) {
  const { path, query } = place.get();
  go(href(path, { ...query, page: null, cursor: null, ...changes }), options);
}

export const pageNumber = (query) => Math.max(1, Number.parseInt(query.page, 10) || 1);

// The token is this tab's alone, so a link always opens here.
export function Link({ to, children, ...rest }) {
  const follow = (event) => {
    event.preventDefault();
    go(to);
  };
  return html`<a href=${to} onClick=${follow} ...${rest}>${children}</a>`;
}
