// Who is signed in. The claims only decide what is shown: the API checks every request.

import { TOKEN_KEY } from "./link.js";
import { store } from "./store.js";

// A link that was cut short may end in "…", which a browser refuses to put in a header.
const JWT = /^[\w=-]+\.[\w=-]+\.[\w=-]+$/;

export const token = sessionStorage.getItem(TOKEN_KEY);
const claims = JWT.test(token) ? readClaims() : null;

/** Null while signed in; otherwise "missing", "invalid" or "expired". */
export const signedOut = store(token === null ? "missing" : claims ? null : "invalid");
export const userId = String(claims?.sub);
export const tenantId = String(claims?.tenantId);
export const userName = String(claims?.name || claims?.sub || "");
export const userKey = JSON.stringify([tenantId, userId]);

export const can = (permission) => Array.isArray(claims?.permissions) && claims.permissions.includes(permission);

export const supervises = can("MESSAGE_SUPERVISE");
/** The API asks for both permissions where it gives away or erases every author's data. */
export const isSupervisingAdmin = supervises && can("TENANT_ADMIN");

export const isMemberOf = (account) => Boolean(account.memberUserIds?.includes(userId));
/** A member of a shared account may send on it, but not pause, resume or set it. */
export const isOnlyMemberOf = (account) => isMemberOf(account) && !supervises;
export const mayControl = (account) => can("MESSAGE_UPDATE") && !isOnlyMemberOf(account);
export const mayPair = (account) => can("PLATFORM_ADMIN") || (can("MESSAGE_UPDATE") && account.ownerUserId === userId);

export function tokenWasRefused() {
  signedOut.set(claims.exp * 1000 <= Date.now() ? "expired" : "invalid");
}

export function signOut() {
  sessionStorage.clear();
  location.replace("/");
}

function readClaims() {
  try {
    const bytes = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  } catch {
    return null;
  }
}
