/** What to say in place of results, by the state of the job or the experiment that the page shows. */

/** A promise of results holds only until the work stops. @param {string} promise */
export const whileEmpty = (promise) =>
  ["failed", "cancelled"].includes(document.body.dataset.state ?? "")
    ? "It stopped before there was anything to show here."
    : promise;

const summary = () => document.querySelector("[data-result]");

/** Whether the page's analysis has a result: it is done, or was cancelled and has been measured. */
export const hasResult = () => Boolean(summary()?.getAttribute("data-result"));

/** Hear when it gains a result, loses it, or gets another. @param {() => void} listener */
export function onResult(listener) {
  const part = summary();
  if (part) new MutationObserver(listener).observe(part, { attributeFilter: ["data-result"] });
}
