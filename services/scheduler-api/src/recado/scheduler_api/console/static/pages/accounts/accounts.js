// The tenant's accounts. The API lists them in pages, and has neither a search nor a route for one.

import { get, path } from "../../core/api.js";
import { readAll } from "../../core/directory.js";
import { PAGE_SIZE, pageOf } from "../../ui/list.js";

const ACCOUNTS = "/whatsapp/accounts";

const readEvery = async () => (await readAll(ACCOUNTS, { all: true }, Infinity)).all;

export const routeOf = ({ id }) => ACCOUNTS + path`/${id}`;
export const findAccount = async (id) => (await readEvery()).find((account) => account.id === id);

/** A page of those whose id, gateway, instance or owner has `text` in it. */
export async function listAccounts(text, page) {
  if (!text) return get(ACCOUNTS, { all: true, page, limit: PAGE_SIZE });
  const hasText = (value) => value.toLowerCase().includes(text.toLowerCase());
  return pageOf((await readEvery()).filter(({ id, gateway, instance, ownerUserId }) => [id, gateway, instance, ownerUserId].some(hasText)), page);
}
