import { useLayoutEffect, useState } from "./preact.js";

/** A value that lives outside the component tree. `use` renders its caller again on each `set`. */
export function store(value) {
  const watchers = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      watchers.forEach((watcher) => watcher(next));
    },
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        watchers.add(show);
        show(value);
        return () => watchers.delete(show);
      }, []);
      return value;
    },
  };
}
