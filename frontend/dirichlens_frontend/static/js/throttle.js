/**
 * Make `task` safe to ask for at any rate: it runs at once if it can, never overlaps itself, rests for
 * `rest` milliseconds between runs, and always runs once more after the last request.
 * @param {() => unknown} task @param {number} rest
 * @param {number} ease rest at least this many times as long as the run took, to spare a struggling server
 */
export function throttle(task, rest, ease = 0) {
  let wanted = false;
  let busy = false;
  return async function ask() {
    wanted = true;
    if (busy) return;
    busy = true;
    try {
      while (wanted) {
        wanted = false;
        const began = performance.now();
        await task();
        await new Promise((resolve) =>
          setTimeout(resolve, Math.max(rest, ease * (performance.now() - began))),
        );
      }
    } finally {
      busy = false;
    }
  };
}
