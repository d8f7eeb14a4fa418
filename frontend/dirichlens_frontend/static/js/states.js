/** What to say in place of results, by the state of the job or the experiment that the page shows. */

/** A promise of results holds only until the work stops. @param {string} promise */
export const whileEmpty = (promise) =>
  ["failed", "cancelled"].includes(document.body.dataset.state ?? "")
    ? "It stopped before there was anything to show here."
    : promise;
