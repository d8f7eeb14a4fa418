/**
 * Make `task` safe to ask for at any rate: it runs at once if it can, never overlaps itself, rests for
 * `rest` milliseconds between runs, and always runs once more after the last request.
 * @param {() => unknown} task @param {number} rest
 */
export function throttle(task, rest) {
  let wanted = false;
  let busy = false;
  return async function ask() {
    wanted = true;
    if (busy) return;
    busy = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
        await new Promise((resolve) => setTimeout(resolve, rest));
      }
    } finally {
      busy = false;
    }
  };
}
