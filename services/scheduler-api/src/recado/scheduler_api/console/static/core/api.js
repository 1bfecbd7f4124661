// The REST API, under /api/v1.

import { token, tokenWasRefused } from "./session.js";

const READ_TIMEOUT_MS = 20_000;
// The API may work on a bulk cancellation for 26 s before it answers.
const WRITE_TIMEOUT_MS = 30_000;
// An upload gets as long as it would take on a slow line.
const SLOW_BYTES_PER_MS = 30;
const DOWNLOAD_TIMEOUT_MS = 600_000;

/**
 * `code` is the API's stable code, or one of the console's own, such as "offline". `status` is 0
 * when no answer came. The API's English sentence is not kept, so that no page can show it.
 */
export class ApiError extends Error {
  constructor(code, { statusCode = 0, reason = null, params = {} } = {}) {
    super(code);
    Object.assign(this, { code, status: statusCode, reason, params });
  }

  /** Whether the request certainly changed nothing. */
  get refused() {
    return this.status >= 400 && this.status < 500;
  }
}

/** The console's own refusal of what was typed, in the API's shape, so that both are shown alike. */
export const refusal = (reason, field, params) => new ApiError("invalidRequest", { statusCode: 400, reason, params: { field, ...params } });

/** A tag for paths, which escapes the ids in them. */
export const path = (texts, ...ids) => String.raw(texts, ...ids.map(encodeURIComponent));

export const present = (fields) => Object.entries(fields).filter(([, value]) => value != null && value !== "");

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `body` is an object or a FormData, and `key` an Idempotency-Key. Resolves to `data`. */
export async function api(method, route, { query = {}, body, key, signal, asFile = false } = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...(key && { "Idempotency-Key": key }) };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const timeout = AbortSignal.timeout(asFile ? DOWNLOAD_TIMEOUT_MS : timeoutOf(method, body));
  const request = { method, headers, body, signal: AbortSignal.any([timeout, signal].filter(Boolean)) };
  let response;
  try {
    response = await fetch(`/api/v1${route}?${new URLSearchParams(present(query))}`, request);
    if (response.ok) return asFile ? await response.blob() : parseJson(await response.text()).data;
  } catch {
    throw new ApiError("offline");
  }
  if (response.status === 401) tokenWasRefused();
  // A proxy's error page is not the API's JSON.
  const error = await response.json().catch(() => null);
  if (error?.statusCode) throw new ApiError(error.message, error);
  throw new ApiError(response.status === 413 ? "tooLarge" : "unavailable", { statusCode: response.status });
}

/** A host's metadata may hold a 64-bit id, which a JavaScript number would round to another id. */
function keepingDigits(_, value, { source } = {}) {
  return source && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value;
}

export const parseJson = (text) => JSON.parse(text, keepingDigits);

export const get = (route, query) => api("GET", route, { query });

/** A plain link could not carry the token. */
export const getFile = (route) => api("GET", route, { asFile: true });

function timeoutOf(method, body = "") {
  if (method === "GET") return READ_TIMEOUT_MS;
  const parts = body instanceof FormData ? [...body.values()] : [body];
  const bytes = parts.reduce((sum, part) => sum + (part.size ?? part.length), 0);
  return WRITE_TIMEOUT_MS + Math.ceil(bytes / SLOW_BYTES_PER_MS);
}
