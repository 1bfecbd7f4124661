// Runs a control's work, one piece at a time. core/changes.js says what a change is.

import { carryOut, conclude, lookUp } from "../core/changes.js";
import { useEffect, useRef, useState } from "../core/preact.js";

const LOOK_AGAIN_MS = 3000;

/** `[busy, run]`, where `run(work)` does nothing while earlier work is under way. */
export function useWork(onError) {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  async function run(work) {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    try {
      await work();
    } catch (error) {
      if (!error.code) console.error(error);
      onError(error);
    }
    running.current = false;
    setBusy(false);
  }
  return [busy, run];
}

/**
 * `submit` makes the change that `prepare()` gives. While an earlier try's outcome is open, the
 * server is asked again every few seconds, and until it has answered, `submit` only asks too.
 */
export function useChange(draft, prepare, onError) {
  const { doubt, editedSince } = draft.use();
  const [busy, run] = useWork(onError);
  const tried = useRef();
  // Once other values are typed, closing the form on a late outcome would lose them.
  const isWatching = Boolean(doubt) && !editedSince && !busy;
  const mustCheck = isWatching && doubt === "unchecked";

  /** After a reload the change is made again from the draft, whose values are those that were sent. */
  function lastTried() {
    try {
      return (tried.current ??= prepare());
    } catch (refusal) {
      // The browser did not keep its file. The form opens for it to be chosen again, under the same key.
      draft.update({ doubt: "noTrace", editedSince: true });
      throw refusal;
    }
  }

  async function check(isStillWanted = () => true) {
    const found = await lookUp(lastTried(), draft);
    if (isStillWanted()) conclude(lastTried(), draft, found);
  }

  useEffect(() => {
    if (!isWatching) return undefined;
    let timer;
    async function look() {
      await check(() => timer).catch((error) => error.refused && onError(error));
      timer &&= setTimeout(look, LOOK_AGAIN_MS);
    }
    timer = setTimeout(look, tried.current ? LOOK_AGAIN_MS : 0);
    return () => (timer = clearTimeout(timer));
  }, [isWatching]);

  const submit = () => run(() => (mustCheck ? check() : carryOut((tried.current = prepare()), draft)));
  return { busy, mustCheck, doubt: !busy && doubt, submit, run };
}
