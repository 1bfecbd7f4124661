// The tenant's users and accounts, for a supervisor to pick from and to name authors by.

import { get } from "./api.js";
import { useLive } from "./live.js";
import { useRef } from "./preact.js";
import { supervises } from "./session.js";

const PAGE_SIZE = 100;
const MOST_LISTED = 1000;
const NONE = { all: [], isWhole: true };

export async function readAll(route, query, most = MOST_LISTED) {
  const all = [];
  for (let page = 1; ; page += 1) {
    const { results, meta } = await get(route, { ...query, page, limit: PAGE_SIZE });
    all.push(...results);
    const isWhole = page * PAGE_SIZE >= meta.total;
    if (isWhole || all.length >= most) return { all, isWhole };
  }
}

/** `{all, isWhole}`. It takes many requests and seldom changes, so it is read once for each visit to a page. */
function useWholeList(route, query) {
  const kept = useRef();
  const { data, error } = useLive(async () => (supervises ? (kept.current ??= await readAll(route, query)) : NONE), []);
  return data ?? { ...NONE, isWhole: !error };
}

export const useUsers = () => useWholeList("/users");
export const useAllAccounts = () => useWholeList("/whatsapp/accounts", { all: true });

export const nameOfUser = ({ firstName, lastName, username }) => [firstName, lastName].filter(Boolean).join(" ") || username;
