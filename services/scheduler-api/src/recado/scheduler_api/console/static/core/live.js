// Reads that keep themselves fresh. A frame only says that something is stale, and the API says
// what is true, so a thousand frames a second cost no more requests than one.

import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";
import { onFrame } from "./socket.js";

const LEAST_REST_MS = 1000;
// A slow answer earns the server a longer rest.
const REST_PER_MS_TAKEN = 3;
const LONGEST_REST_MS = 5000;
// Estimates drift and settings change without a frame, and the socket may be down.
const BACKSTOP_MS = 30_000;
const TYPING_PAUSE_MS = 400;

const readers = new Set();
let changesMade = 0;

/** For after the user's own change, which should show without a rest. */
export function refreshAll() {
  changesMade += 1;
  readers.forEach((reader) => reader.refreshNow());
}

/** Puts the record that a write gave back in place of its row, in every list that has it. */
export function showRecord(record) {
  const idOf = (row) => row._id ?? row.id;
  const inPlace = (row) => (idOf(row) === idOf(record) ? record : row);
  readers.forEach((reader) => reader.show((data) => (data.results ? { ...data, results: data.results.map(inPlace) } : data)));
}

const allStale = () => readers.forEach((reader) => reader.markStale());
setInterval(allStale, BACKSTOP_MS);
document.addEventListener("visibilitychange", allStale);
addEventListener("online", allStale);
onFrame((frame) => {
  const unknownGap = frame.event === "ready" || frame.event === "resync";
  for (const reader of readers) if (unknownGap || reader.staleOn(frame)) reader.markStale();
});

/** Has at most one request under way, rests after each, and is idle in a hidden tab. */
class Reader {
  #stale = false;
  #urgent = false;
  #loading = false;
  #rest = null;

  constructor(load, staleOn, show) {
    Object.assign(this, { load, staleOn, show });
  }

  markStale() {
    this.#stale = true;
    this.#advance();
  }

  refreshNow() {
    this.#urgent = true;
    this.#advance();
  }

  async #advance() {
    const due = this.#urgent || (this.#stale && this.#rest === null && !document.hidden);
    if (!due || this.#loading || !readers.has(this)) return;
    clearTimeout(this.#rest);
    this.#stale = this.#urgent = false;
    this.#loading = true;
    const began = performance.now();
    const failed = await this.load();
    this.#loading = false;
    this.#stale ||= failed;
    const earned = Math.max(LEAST_REST_MS, REST_PER_MS_TAKEN * (performance.now() - began));
    const rested = () => {
      this.#rest = null;
      this.#advance();
    };
    this.#rest = setTimeout(rested, failed ? LONGEST_REST_MS : Math.min(earned, LONGEST_REST_MS));
    this.#advance();
  }
}

/**
 * `{data, error, retry, markStale, show}` of `load()`, which runs again when `inputs` change or `staleOn(frame)`
 * is true. A failed refresh keeps the last data. `show(amend)` replaces the data with `amend(data)`.
 */
export function useLive(load, inputs, staleOn = () => false) {
  const identity = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const reader = useRef();
  const show = useCallback((amend) => setState((last) => (last.data ? { ...last, data: amend(last.data) } : last)), []);
  useLayoutEffect(() => {
    async function read() {
      const changesBefore = changesMade;
      const outcome = await load().then((data) => ({ data, error: null }), (error) => ({ error }));
      // A read that began before the user's change would put the old values back. Another follows it.
      if (readers.has(mine) && changesBefore === changesMade) {
        setState((last) => ({ ...(last.identity === identity && last), identity, ...outcome }));
      }
      return Boolean(outcome.error && !outcome.error.refused);
    }
    const mine = new Reader(read, staleOn, show);
    readers.add(mine);
    reader.current = mine;
    mine.refreshNow();
    return () => readers.delete(mine);
  }, [identity]);
  const retry = useCallback(() => reader.current.refreshNow(), []);
  const markStale = useCallback(() => reader.current.markStale(), []);
  return { ...(state.identity === identity && state), retry, markStale, show };
}

/** For a `useLive` of something that no frame tells this user of. */
export function usePolling({ markStale }, everyMs) {
  useEffect(() => {
    const timer = setInterval(markStale, everyMs);
    return () => clearInterval(timer);
  }, []);
}

/** `value`, once it has stayed the same for a moment, so that typing costs no request for each key. */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export const aboutScheduled = ({ event }) => event.startsWith("scheduled_message_");
export const aboutMessages = (frame) => aboutScheduled(frame) || frame.event.startsWith("whatsapp_");
export const aboutNotifications = ({ event }) => event.startsWith("notification");
export const aboutHolds = (frame) => frame.event.startsWith("whatsapp_queue_") || aboutNotifications(frame);
export const aboutAccount = (id) => ({ data }) => (data?.item ?? data)?.account_id === id;
