// Keeps the socket open, and asks for the frames that a dropped connection missed.

import { get } from "./api.js";
import { signedOut, token } from "./session.js";
import { store } from "./store.js";

const CLOSE_UNAUTHORIZED = 4401;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 15_000;

/** "connecting", "live" or "reconnecting". */
export const socketState = store("connecting");

const listeners = new Set();
let lastSeq;
let failures = 0;

/** Returns the function that stops listening. */
export function onFrame(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export async function connect() {
  if (signedOut.get()) return;
  try {
    const socket = new WebSocket(await address());
    socket.onopen = () => socket.send(JSON.stringify({ token, after: lastSeq }));
    socket.onmessage = ({ data }) => take(JSON.parse(data));
    socket.onclose = ({ code }) => {
      // 4401 also means that the first frame came late, so the API gets to judge the token.
      if (code === CLOSE_UNAUTHORIZED) get("/settings").catch(() => {});
      reconnect();
    };
  } catch {
    reconnect();
  }
}

async function address() {
  const { socketUrl } = await (await fetch("/console/config.json")).json();
  return socketUrl ?? `${location.origin.replace("http", "ws")}/ws`;
}

function take(frame) {
  if (frame.event === "ready") {
    // Its `seq` is the room's latest. After a drop, the frames up to it are still to come.
    lastSeq ??= frame.seq;
    failures = 0;
    socketState.set("live");
  } else {
    lastSeq = frame.seq;
  }
  listeners.forEach((listener) => listener(frame));
}

function reconnect() {
  socketState.set("reconnecting");
  const wait = Math.min(FIRST_WAIT_MS * 2 ** failures++, LONGEST_WAIT_MS);
  setTimeout(connect, wait * (0.5 + Math.random() / 2));
}
