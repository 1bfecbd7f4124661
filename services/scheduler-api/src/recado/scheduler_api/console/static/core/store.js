import { useLayoutEffect, useState } from "./preact.js";

/** A value that lives outside the component tree. `use` renders its caller again on each `set`. */
export function store(value) {
  const watchers = new Set();
  function watch(watcher) {
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  }
  return {
    get: () => value,
    set(next) {
      value = next;
      watchers.forEach((watcher) => watcher(next));
    },
    watch,
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        show(value);
        return watch(show);
      }, []);
      return value;
    },
  };
}
