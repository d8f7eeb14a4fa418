/** Say something briefly at the foot of the page. @param {string} words */
export function toast(words) {
  const note = document.createElement("p");
  note.textContent = words;
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), 2500 + 40 * words.length);
}
