// The questions that work on a reply's own text: marking parts of it, and correcting it.
// Offsets count the code points of the stored text. surveys/lib/places.py writes them into the page.
import { element, text } from "./elements.js";

const length = (string) => [...string].length;
const bubbleOf = (widget) => widget.closest(".asked").parentElement.querySelector(":scope > .bubble, .reply > .bubble");
const announce = (input) => input.dispatchEvent(new Event("input", { bubbles: true }));
const replies = new Map();

// One reply, with the part of it that is chosen and not yet marked.
class Reply {
  constructor(bubble, source) {
    Object.assign(this, { bubble, source: [...source], questions: [], chosen: null, anchor: null });
    this.pieces = [...bubble.querySelectorAll("[data-at]")].map((node) => {
      const [start, isWhole] = [Number(node.dataset.at), "to" in node.dataset];
      return { node, start, isWhole, end: isWhole ? Number(node.dataset.to) : start + length(node.textContent) };
    });
    bubble.tabIndex = 0;
    bubble.classList.add("markable");
    bubble.addEventListener("keydown", (event) => this.takeKey(event));
    bubble.addEventListener("click", (event) => this.takeClick(event));
  }

  // Segmenting by the language's rules finds words in Chinese too, and keeps an emoji whole.
  get words() {
    const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
    return (this.knownWords ??= this.pieces.flatMap(({ start, end, isWhole }) => {
      if (isWhole) return [[start, end]];
      return [...segmenter.segment(this.excerpt(start, end))].flatMap(({ segment }) => {
        start += length(segment);
        return segment.trim() ? [[start - length(segment), start]] : [];
      });
    }));
  }

  excerpt(start, end) {
    return this.source.slice(start, end).join("");
  }

  takeSelection(range) {
    const parts = this.pieces.filter(({ node }) => range.intersectsNode(node)).map((piece) => {
      const [start, end] = ["start", "end"].map((side) => {
        const [node, offset] = [range[`${side}Container`], range[`${side}Offset`]];
        if (piece.isWhole || !piece.node.contains(node)) return piece[side];
        const before = new Range();
        before.setStart(piece.node, 0);
        before.setEnd(node, offset);
        return piece.start + length(before.toString());
      });
      const shown = this.excerpt(start, end);
      return [end - length(shown.trimStart()), start + length(shown.trimEnd())];
    }).filter(([start, end]) => start < end);
    if (!parts.length) return;
    Object.assign(this, { chosen: [parts[0][0], parts.at(-1)[1]], anchor: null });
    this.questions.forEach((question) => question.drawChoice()); // Redrawing the reply would end the selection.
  }

  // A tap chooses a word, a second tap the words up to it, and a third starts anew.
  takeClick({ clientX, clientY, detail, pointerType }) {
    if (detail > 1 && pointerType === "mouse") return;
    if (!getSelection().isCollapsed && this.bubble.contains(getSelection().anchorNode)) return;
    const at = this.words.findIndex((word) => this.rectanglesOf(word).some((box) =>
      box.left <= clientX && clientX <= box.right && box.top - 4 <= clientY && clientY <= box.bottom + 4));
    if (at < 0) return this.choose(null);
    const isSecond = this.anchor !== null && this.anchor === this.cursor;
    this.chooseWords(isSecond ? this.anchor : at, at);
  }

  rectanglesOf([start, end]) {
    const piece = this.pieces.find((each) => each.start <= start && start < each.end);
    const range = new Range();
    range.selectNodeContents(piece.node);
    const walker = document.createTreeWalker(piece.node, NodeFilter.SHOW_TEXT);
    for (let at = piece.start; !piece.isWhole && walker.nextNode(); at += length(walker.currentNode.data)) {
      const [node, last] = [walker.currentNode, at + length(walker.currentNode.data)];
      if (at <= start && start < last) range.setStart(node, this.excerpt(at, start).length);
      if (at < end && end <= last) range.setEnd(node, this.excerpt(at, end).length);
    }
    return [...range.getClientRects()];
  }

  takeKey(event) {
    const forward = this.bubble.dir === "rtl" ? -1 : 1;
    const move = { ArrowRight: forward, ArrowLeft: -forward, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") this.choose(null);
    if (event.key === "Enter" && this.chosen) this.questions[0].buttons[0].focus();
    if (!move && event.key !== "Enter") return;
    event.preventDefault();
    if (!move || !this.words.length) return;
    const at = Math.min(Math.max((this.cursor ?? -1) + move * (event.ctrlKey ? 10 : 1), 0), this.words.length - 1);
    this.chooseWords(event.shiftKey ? (this.anchor ?? at) : at, at);
  }

  chooseWords(anchor, cursor) {
    this.choose([this.words[Math.min(anchor, cursor)][0], this.words[Math.max(anchor, cursor)][1]]);
    Object.assign(this, { anchor, cursor });
  }

  choose(part) {
    Object.assign(this, { chosen: part, anchor: null });
    this.draw();
  }

  draw() {
    const marks = this.questions.flatMap((question) => question.marks);
    const looks = (start, end) => [["chosen", this.chosen ? [this.chosen] : []], ["marked", marks]]
      .filter(([, parts]) => parts.some(([from, to]) => from < end && start < to))
      .map(([name]) => name).join(" ");
    const edges = [...marks, this.chosen ?? []].flatMap((mark) => mark.slice(0, 2));
    for (const { node, start, end, isWhole } of this.pieces) {
      if (isWhole) {
        node.className = looks(start, end);
        continue;
      }
      const cuts = [...new Set([start, ...edges.filter((at) => start < at && at < end), end])].sort((a, b) => a - b);
      node.replaceChildren(...cuts.slice(1).map((to, at) => element("span", looks(cuts[at], to), this.excerpt(cuts[at], to))));
    }
    this.questions.forEach((question) => question.drawChoice());
  }
}

// One question about one reply. Its input holds a list of [start, end, index of the label].
class Marks {
  constructor(widget) {
    const bubble = bubbleOf(widget);
    if (!replies.has(bubble)) replies.set(bubble, new Reply(bubble, widget.dataset.reply));
    const [input, none] = widget.querySelectorAll("input");
    const [choice, list] = [".choice", "ul"].map((part) => widget.querySelector(part));
    Object.assign(this, { reply: replies.get(bubble), input, none, choice, list });
    this.buttons = [...widget.querySelectorAll(".labels button")];
    this.buttons.forEach((button, label) => button.addEventListener("click", () => this.add(label)));
    none?.addEventListener("change", () => this.keep([], none.checked));
    bubble.setAttribute("aria-describedby", widget.querySelector(".how").id);
    bubble.addEventListener("focus", () => bubble.matches(":focus-visible") && widget.classList.add("by-keys"));
    this.reply.questions.push(this);
    this.draw();
  }

  get marks() {
    try {
      return JSON.parse(this.input.value);
    } catch {
      return [];
    }
  }

  add(label) {
    const { chosen, bubble } = this.reply;
    if (!chosen) return void (this.choice.textContent = text("choose-first"));
    getSelection().removeAllRanges();
    Object.assign(this.reply, { chosen: null, anchor: null });
    const others = this.marks.filter((mark) => String(mark) !== String([...chosen, label]));
    this.keep([...others, [...chosen, label]].sort((a, b) => a[0] - b[0]));
    bubble.focus({ preventScroll: true });
  }

  keep(marks, saysNone = false) {
    this.input.value = marks.length || saysNone ? JSON.stringify(marks) : "";
    announce(this.input);
    this.draw();
  }

  draw() {
    const { marks, none, reply } = this;
    if (none) none.checked = this.input.value === "[]";
    if (none) none.parentElement.hidden = marks.length > 0;
    this.list.replaceChildren(...marks.map(([start, end, label], at) => {
      const [item, remove] = [element("li", ""), element("button", "", text("remove-mark"))];
      remove.type = "button";
      remove.addEventListener("click", () => {
        this.keep(marks.filter((_, other) => other !== at));
        reply.bubble.focus({ preventScroll: true });
      });
      item.append(quoted(reply.excerpt(start, end)), element("strong", "", this.buttons[label]?.dataset.label), remove);
      return item;
    }));
    reply.draw();
  }

  drawChoice() {
    const { chosen } = this.reply;
    this.choice.replaceChildren(...(chosen ? [quoted(this.reply.excerpt(...chosen))] : []));
  }
}

function quoted(excerpt) {
  return Object.assign(element("q", "", excerpt), { dir: "auto", translate: false });
}

// The box stays empty until the rater opens it, so that untouched replies are not sent back.
function setUpRewrite(widget) {
  const [box, [open, undo]] = [widget.querySelector("textarea"), widget.querySelectorAll("button")];
  const bubble = bubbleOf(widget);
  const show = (isOpen) => {
    [box.hidden, open.hidden, undo.hidden] = [!isOpen, isOpen, !isOpen];
    const height = bubble.offsetHeight;
    bubble.hidden = isOpen && !replies.has(bubble);
    if (isOpen) box.style.height = `${Math.max(height, box.scrollHeight) + 24}px`;
  };
  open.addEventListener("click", () => {
    box.value = box.dataset.reply;
    show(true);
    box.focus();
  });
  undo.addEventListener("click", () => {
    if (box.value !== box.dataset.reply && !confirm(text("undo-rewrite"))) return;
    box.value = "";
    announce(box);
    show(false);
    open.focus();
  });
  show(box.value !== "");
}

document.querySelectorAll(".marks").forEach((widget) => new Marks(widget));
document.querySelector(".marks")?.classList.add("first");
document.querySelectorAll(".rewrite").forEach(setUpRewrite);
document.addEventListener("selectionchange", () => {
  if (getSelection().isCollapsed) return;
  const range = getSelection().getRangeAt(0);
  for (const [bubble, reply] of replies) if (range.intersectsNode(bubble)) reply.takeSelection(range);
});
