// Draws the chat's messages, and the reply that is still being written.
import { element, text } from "./elements.js";

const STEP_MS = [300, 2000]; // The least and the most between the frames of a streamed reply.
const NEAR_THE_END = 48;
const [scroll, list, partial] = ["scroll", "messages", "partial"].map((id) => document.getElementById(id));
let drawnAt = 0;

export function drawMessages(messages, replyQuestions) {
  // Someone who has been reading a streamed reply keeps their place in it.
  const [follows, place] = [!isStreaming() || isNearTheEnd(), scroll.scrollTop];
  const grew = messages.length > list.children.length;
  messages.forEach((message, position) => {
    const item = list.children[position] ?? list.appendChild(itemFor(message));
    message.replies?.forEach((reply, column) => {
      const questions = item.querySelectorAll(".side > .reply-questions")[column];
      replyQuestions.draw(questions, reply.questions, { position, column });
    });
    replyQuestions.draw(item.lastChild, message.questions, { position, column: undefined });
  });
  if (!grew) return;
  partial.replaceChildren();
  scroll.scrollTop = place;
  if (follows) showStartOf(list.lastChild);
}

export function isStreaming() {
  return partial.children.length > 0;
}

export function drawPartial({ position, replies }) {
  if (position !== list.children.length) return; // The stored reply has overtaken this frame.
  if (!replies.some((reply) => reply.text || reply.html)) return partial.replaceChildren();
  const shown = [...partial.querySelectorAll(".bubble")].map((bubble) => bubble.textContent.length);
  const [least, most] = STEP_MS;
  const duration = shown.length ? Math.min(Math.max(performance.now() - drawnAt, least), most) : least;
  drawnAt = performance.now();
  const item = element("div", "theirs");
  const bubbles = replies.map((reply) => bubbleFor(reply));
  item.append(bubbles.length > 1 ? pairOf(bubbles) : bubbles[0]);
  grow(() => {
    partial.replaceChildren(item);
    bubbles.forEach((bubble, column) => spellOut(bubble, shown[column] ?? 0, duration));
  });
}

function grow(change) {
  const follows = isNearTheEnd();
  change();
  if (follows) showStartOf(partial);
}

function itemFor(message) {
  const item = element("li", message.mine ? "mine" : "theirs");
  if (message.replies) {
    item.append(pairOf(message.replies.map((reply) => withSteps(reply, bubbleFor(reply)))));
  } else {
    const bubble = bubbleFor(message);
    item.append(withSteps(message, bubble));
    // A <bdi> has no say in the direction of the text around it.
    bubble.prepend(element("bdi", "visually-hidden", `${text(message.mine ? "you" : "partner")} `));
  }
  item.append(element("div", "reply-questions"));
  return item;
}

function bubbleFor(message) {
  const bubble = element("div", "bubble", message.text);
  Object.assign(bubble, { dir: message.dir ?? "ltr", translate: false });
  if (message.html) {
    bubble.classList.add("markdown");
    bubble.innerHTML = message.html; // The server has escaped all that the reply itself held.
  }
  if (message.note) bubble.append(element("em", "absent", message.note));
  return bubble;
}

function withSteps(message, bubble) {
  if (!message.steps_html) return bubble;
  const reply = element("div", "reply");
  reply.innerHTML = message.steps_html;
  if (message.text || message.note) reply.append(bubble);
  return reply;
}

function pairOf(bubbles) {
  const pair = element("div", "pair");
  bubbles.forEach((bubble, column) => {
    const side = pair.appendChild(element("div", "side"));
    const name = text(`side-${column}`);
    side.setAttribute("role", "group");
    side.setAttribute("aria-label", name);
    side.append(element("span", "side-name", name), bubble, element("div", "reply-questions"));
  });
  return pair;
}

// Shows the characters after the first `from` one by one, until the next frame is due.
function spellOut(bubble, from, duration) {
  const walker = document.createTreeWalker(bubble, NodeFilter.SHOW_TEXT);
  const parts = [];
  while (walker.nextNode()) parts.push([walker.currentNode, walker.currentNode.data]);
  const [total, startedAt] = [bubble.textContent.length, performance.now()];
  (function step() {
    const share = Math.min((performance.now() - startedAt) / duration, 1);
    let left = Math.round(from + (total - from) * share);
    for (const [node, whole] of parts) {
      if (node.length !== whole.length || left < whole.length) node.data = whole.slice(0, Math.max(left, 0));
      left -= whole.length;
    }
    if (share < 1) requestAnimationFrame(() => bubble.isConnected && grow(step));
  })();
}

// Scrolls to the end, but not past the first line of a message that is taller than the window.
function showStartOf(item) {
  const below = item.getBoundingClientRect().top - scroll.getBoundingClientRect().top;
  scroll.scrollTop += Math.max(below - 4, 0);
}

function isNearTheEnd() {
  return scroll.scrollHeight - scroll.clientHeight - scroll.scrollTop < NEAR_THE_END;
}

// When a phone's keyboard opens or the box grows, the end of the chat stays in sight if it was.
let height = scroll.clientHeight;
new ResizeObserver(() => {
  const lost = height - scroll.clientHeight;
  height = scroll.clientHeight;
  if (lost > 0 && scroll.scrollHeight - height - scroll.scrollTop - lost < NEAR_THE_END) scroll.scrollTop += lost;
}).observe(scroll);
