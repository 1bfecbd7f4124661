// The REST API, under /api/v1.

import { token, tokenWasRefused } from "./session.js";

const READ_TIMEOUT_MS = 20_000;

/** `code` is the API's stable code, or "offline". `status` is 0 when no answer came. */
export class ApiError extends Error {
  constructor(code, detail = "", status = 0, reason = null) {
    super(code);
    Object.assign(this, { code, detail, status, reason });
  }

  /** Whether the request certainly changed nothing. */
  get refused() {
    return this.status >= 400 && this.status < 500;
  }
}

/** A tag for paths, which escapes the ids in them. */
export const path = (texts, ...ids) => String.raw(texts, ...ids.map(encodeURIComponent));

export const present = (fields) => Object.entries(fields).filter(([, value]) => value != null && value !== "");

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `body` is an object or a FormData, and `key` an Idempotency-Key. Resolves to `data`. */
export async function api(method, route, { query = {}, body, key, read = readData } = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...(key && { "Idempotency-Key": key }) };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const signal = method === "GET" && read === readData ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  let response;
  try {
    response = await fetch(`/api/v1${route}?${new URLSearchParams(present(query))}`, { method, headers, body, signal });
    if (response.ok) return await read(response);
  } catch {
    throw new ApiError("offline");
  }
  if (response.status === 401) tokenWasRefused();
  // A proxy's error page is not JSON.
  const error = await response.json().catch(() => ({}));
  const code = error.message ?? (response.status === 413 ? "tooLarge" : "unavailable");
  throw new ApiError(code, error.detail, response.status, error.reason);
}

export const get = (route, query) => api("GET", route, { query });

/** A plain link could not carry the token. */
export async function download(route, fileName) {
  const href = URL.createObjectURL(await api("GET", route, { read: (response) => response.blob() }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function readData(response) {
  return (await response.json()).data;
}
