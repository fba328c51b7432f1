// The questions under replies. A plain answer is sent by the click that gives it. A checklist, or
// an answer with a box for the reason, can be changed until the worker's next message takes it along.
import { loadDraft, saveDraft } from "./drafts.js";
import { element, text } from "./elements.js";

const NONE = Symbol("none of these");

export class ReplyQuestions {
  constructor({ step, outbox, send, box }) {
    Object.assign(this, { step, outbox, send, box, rows: new Map() });
  }

  // Call it whenever anything may have changed. `address` goes into the frames, as { position }.
  draw(parent, questions, address) {
    for (const question of questions) {
      const fields = { ...address, question: question.name };
      const key = `${this.step} ${JSON.stringify(fields)}`;
      if (!this.rows.has(key)) this.rows.set(key, new Row(this, key, question, fields));
      const row = this.rows.get(key);
      if (row.element.parentNode !== parent) parent.append(row.element);
      row.update(question);
    }
  }

  // A reason without an answer cannot be stored. Says whether there is one, and puts the cursor in it.
  showLoneReason() {
    const row = [...this.rows.values()].find(({ given, draft }) => !given && draft.value === null && draft.reason.trim());
    row?.reason.focus();
    return Boolean(row);
  }

  sendPending() {
    this.rows.forEach((row) => row.send());
  }
}

class Row {
  constructor(chat, key, question, fields) {
    Object.assign(this, { chat, key, question, fields });
    this.draft = loadDraft(key) ?? { value: null, reason: "" };
    this.waits = Boolean(question.multiple || question.asks_reason);
    const choices = [...question.choices, ...(question.none ? [[NONE, question.none]] : [])];
    this.values = choices.map(([value]) => value);
    this.buttons = choices.map(([value, label]) => this.button(value, label));
    this.tabStop = this.buttons[0];
    this.digits = ""; // Those typed on this row since the last other key.

    this.element = element("div", "reply-question");
    this.element.setAttribute("role", "group");
    this.element.setAttribute("aria-label", question.text);
    this.element.addEventListener("focusout", ({ relatedTarget }) => {
      if (!this.buttons.includes(relatedTarget)) Object.assign(this, { wasClicked: false, digits: "" });
    });
    this.element.append(element("span", "muted", question.text));
    if (question.help) this.element.append(element("span", "help", question.help));
    this.element.append(...this.buttons);
    if (question.asks_reason) this.reason = this.element.appendChild(this.reasonBox());
    this.note = this.element.appendChild(element("span", "help", text("answer-waits")));
  }

  button(value, label) {
    const button = element("button", "", this.question.numbered ? `${value} ${label}`.trim() : label);
    button.type = "button";
    button.addEventListener("click", ({ detail }) => {
      Object.assign(this, { wasClicked: detail > 0, digits: "" });
      this.pick(value);
    });
    button.addEventListener("keydown", (event) => this.takeKey(event));
    button.addEventListener("focus", () => {
      this.tabStop = button;
      this.update(this.question);
    });
    return button;
  }

  reasonBox() {
    const why = text("why");
    const input = Object.assign(element("input"), { placeholder: why, ariaLabel: why, dir: "auto" });
    Object.assign(input, { maxLength: this.question.reason_chars, autocomplete: "off" });
    input.addEventListener("input", () => this.keep({ reason: input.value }));
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // Otherwise the message box would get this Enter too.
      this.chat.box.focus();
    });
    return input;
  }

  // The answer that is stored or on its way. The first answer stands.
  get given() {
    if (this.question.value !== null) return this.question;
    return this.chat.outbox.find("rate", this.fields);
  }

  update(question) {
    this.question = question;
    const { given } = this;
    const { value, reason = "" } = given ?? this.draft;
    this.buttons.forEach((button, at) => {
      button.setAttribute("aria-pressed", isPicked(this.values[at], value));
      // A disabled button would lose the focus. An open question is one stop for the Tab key and
      // an answered one is none, so Shift+Tab leads from the message box to what is still open.
      button.setAttribute("aria-disabled", Boolean(given));
      button.tabIndex = !given && button === this.tabStop ? 0 : -1;
    });
    this.note.hidden = Boolean(given) || value === null;
    if (!this.reason) return;
    if (this.reason.value !== reason) this.reason.value = reason;
    this.reason.hidden = !reason && (Boolean(given) || value === null) && this.reason !== document.activeElement;
    Object.assign(this.reason, { readOnly: Boolean(given), tabIndex: given ? -1 : 0 });
  }

  pick(value) {
    if (this.given) return;
    this.keep({ value: this.question.multiple ? toggled(this.draft.value, value) : value });
    if (this.waits) this.note.scrollIntoView({ block: "nearest" });
    else this.send();
  }

  keep(change) {
    saveDraft(this.key, Object.assign(this.draft, change));
    this.update(this.question);
  }

  send() {
    if (this.given || this.draft.value === null) return;
    // The server would close the socket for half of an emoji, which a cut-off paste can leave.
    const reason = this.draft.reason.replace(/\p{Cs}/gu, "");
    this.chat.send({ type: "rate", ...this.fields, value: this.draft.value, reason });
  }

  // Arrows and digits only move the focus. Enter or a lone space then answers, unless the worker
  // came by a click. All other typing is the start of their next message.
  takeKey(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [at, count] = [this.buttons.indexOf(event.target), this.buttons.length];
    const right = document.dir === "rtl" ? -1 : 1;
    const move = { ArrowRight: right, ArrowLeft: -right, ArrowDown: 1, ArrowUp: -1 }[key];
    const isChoosing = !this.wasClicked && !this.given;
    if (move) {
      event.preventDefault();
      Object.assign(this, { wasClicked: false, digits: "" });
      this.buttons[(at + move + count) % count].focus();
    } else if (isChoosing && /^\d$/.test(key)) {
      this.digits += key;
      const number = Number(this.digits);
      this.buttons[this.question.numbered ? this.values.indexOf(number) : number - 1]?.focus();
    } else if (key === "Enter") {
      if (this.wasClicked) event.preventDefault();
    } else if (/^(.|Process)$/u.test(key) && !(key === " " && isChoosing && !this.digits)) {
      const { box } = this.chat;
      if (!box.readOnly) box.value += this.digits;
      box.focus();
    }
  }
}

function isPicked(option, value) {
  if (!Array.isArray(value)) return option === value;
  return option === NONE ? value.length === 0 : value.includes(option);
}

// An empty list says that none applies, and null that there is no answer yet.
function toggled(ticked, option) {
  if (option === NONE) return ticked?.length === 0 ? null : [];
  const others = (ticked ?? []).filter((each) => each !== option);
  if (!ticked?.includes(option)) return [...others, option];
  return others.length ? others : null;
}
