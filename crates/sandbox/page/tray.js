// The files that wait above the message box, and the three ways to put one there.

/** @import { Draft } from "./drafts.js" */

import { button, find, h, icon } from "./dom.js";
import { report } from "./errors.js";
import { size } from "./files.js";

/** Band's limits for one message. */
const MOST_FILES = 10;
const MOST_BYTES = 100 * 2 ** 20;

const tray = find("ul", "tray");
const box = find("textarea", "text");
const choice = find("input", "file-choice");
const problem = find("div", "send-error");

/** @type {Draft | undefined} */
let draft;

find("button", "attach").addEventListener("click", () => choice.click());
choice.addEventListener("change", () => {
  attach([...(choice.files ?? [])]);
  // Otherwise choosing the same file again would raise no event.
  choice.value = "";
});
addEventListener("paste", (event) => {
  const { files = [], types = [] } = event.clipboardData ?? {};
  // An office program puts a picture of the copied text beside that text.
  const isText = types.includes("text/html") && types.includes("text/plain");
  if (files.length === 0 || isText) return;
  event.preventDefault();
  attach([...files]);
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  const files = [...(event.dataTransfer?.files ?? [])];
  if (files.length === 0) return;
  event.preventDefault();
  attach(files);
});

/** @param {Draft | undefined} shown */
export function showTray(shown) {
  draft = shown;
  tray.replaceChildren(...(shown?.files ?? []).map(chip));
}

/** @param {File[]} files */
function attach(files) {
  if (!draft) return;
  problem.replaceChildren();
  for (const file of files) {
    const objection = objectionTo(file, draft);
    if (objection) report(problem, objection);
    else draft.files.push(file);
  }
  showTray(draft);
  box.focus();
}

/**
 * @param {File} file
 * @param {Draft} draft
 */
function objectionTo({ name, size: bytes }, { files }) {
  if (box.readOnly) return "You are not in this room, so you cannot share a file here.";
  if (bytes > MOST_BYTES) return `${name} is too large. A file can have at most 100 MiB.`;
  if (files.length >= MOST_FILES) return `A message can have at most ${MOST_FILES} files.`;
  return undefined;
}

/** @param {File} file */
function chip(file) {
  const remove = () => {
    if (draft) draft.files = draft.files.filter((other) => other !== file);
    showTray(draft);
    box.focus();
  };
  const removeButton = button("", remove, { class: "quiet", "aria-label": `Remove ${file.name}` });
  removeButton.append(icon("failed"));
  return h(
    "li",
    {},
    icon("file"),
    h("bdi", { class: "name" }, file.name),
    h("span", { class: "note" }, size(file.size)),
    removeButton,
  );
}
