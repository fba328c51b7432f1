// The forms on a worker's pages. Each of them also works without this script.
import "./clock.js";
import { discardDrafts, loadDraft, saveDraft } from "./drafts.js";
import { text } from "./elements.js";
import { postUntilAnswered } from "./outbox.js";
import { setUpSlider } from "./slider.js";
import { socketsAreBlocked } from "./socket.js";

const SCROLLING_KEYS = [" ", "ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];
const blockedNote = document.getElementById("sockets-blocked");
let blocked = blockedNote && lookForBlock();

// Nobody should agree to a chat that their network will not let them have.
async function lookForBlock() {
  blockedNote.hidden = !(await socketsAreBlocked());
  return !blockedNote.hidden;
}

async function isStillBlocked() {
  if (await blocked) blocked = lookForBlock();
  if (await blocked) blockedNote.focus();
  return blocked;
}

function keepDraft(form) {
  const step = form.elements.namedItem("step").value;
  const draft = new URLSearchParams(loadDraft(step) ?? []);
  for (const control of form.elements) {
    if (!draft.has(control.name)) continue;
    if (control.matches("[type=radio], [type=checkbox]")) {
      control.checked = draft.getAll(control.name).includes(control.value);
    } else {
      control.value = draft.get(control.name);
    }
  }
  form.addEventListener("input", () => saveDraft(step, [...new FormData(form)]));
}

function showUnsent(form, name) {
  const note = document.getElementById("unsent");
  if (!note.hidden) return;
  Object.assign(note, { textContent: text(name), hidden: false });
  form.after(note);
  note.scrollIntoView({ block: "nearest" });
}

// Sent by the browser itself, a form would give way to an error page if the line were down.
async function send(event) {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (form.ariaBusy) return;
  const fields = [...new FormData(form)];
  if (submitter?.name) fields.push([submitter.name, submitter.value]);
  form.ariaBusy = "true";
  if (submitter?.value === "yes" && (await isStillBlocked())) {
    form.ariaBusy = null;
    return;
  }
  const answer = await postUntilAnswered(fields, () => {
    form.inert = true; // A change made now would not be among what is being sent.
    showUnsent(form, "unsent");
  });
  if (answer.next) location.replace(answer.next);
  else HTMLFormElement.prototype.submit.call(form); // The answer is a page that says what is wrong.
}

function needLine(event) {
  if (navigator.onLine) return;
  event.preventDefault();
  showUnsent(event.currentTarget.closest(".actions"), "offline");
}

// "None of these" and the other options untick each other.
function setUpChecklist(list) {
  list.addEventListener("click", ({ target }) => {
    if (!target.checked) return;
    for (const box of list.querySelectorAll(":checked")) {
      if ((box.value === "none") !== (target.value === "none")) box.checked = false;
    }
  });
}

// A browser cuts a long paste short without a word.
function watchLength(box) {
  const note = document.getElementById(`${box.id}-full`);
  const show = () => (note.hidden = box.value.length < box.maxLength);
  box.addEventListener("input", show);
  show();
}

// After a click on an option or a slider, the keys that scroll a page would change the answer.
function guardAnswers() {
  let hasClicked = false;
  addEventListener("pointerdown", () => (hasClicked = true));
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Tab") hasClicked = false;
    if (!target.matches(".question input")) return;
    const meansToScroll = hasClicked && SCROLLING_KEYS.includes(key) && /radio|checkbox|range/.test(target.type);
    if (meansToScroll) target.blur();
    if (meansToScroll || key === "Enter") {
      event.preventDefault();
      event.stopPropagation();
    }
  }, { capture: true });
}

const all = (selector) => document.querySelectorAll(selector);
discardDrafts({ sittingEnded: all("#ending").length && !all("[data-keep-draft]").length });
all("form[data-keep-draft]").forEach(keepDraft);
all(".slider").forEach(setUpSlider);
all(".question [maxlength]").forEach(watchLength);
all(".options.checklist").forEach(setUpChecklist);
all("main form:not(#hand-back)").forEach((form) => form.addEventListener("submit", send));
all("#hand-back").forEach((wayOut) => wayOut.addEventListener("click", needLine));
guardAnswers();
if (all(".marks, .rewrite").length) import("./marks.js");
document.querySelector(".question.invalid")?.scrollIntoView({ block: "center" });
