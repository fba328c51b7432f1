// Draws the state that the server sends. What the worker sends stays in the outbox, and a message
// in its box, until that state holds it.
import { expectTurn, setSecondsLeft } from "./clock.js";
import { Composer } from "./composer.js";
import { showDelay } from "./delay.js";
import { text } from "./elements.js";
import { drawMessages, drawPartial, isStreaming } from "./messages.js";
import { Outbox } from "./outbox.js";
import { ReplyQuestions } from "./reply-questions.js";
import { keepConnected, socketsAreBlocked } from "./socket.js";
import { countWords } from "./words.js";

const FAILURES_BEFORE_DOUBT = 3;
const $ = (id) => document.getElementById(id);
const { socket: path, step, minTurns, maxTurns, maxWords, maxChars, messageSeconds } = $("chat").dataset;
const box = $("text");
const composer = new Composer(box, step, drawControls);

let state = null;
let isConnected = false;

const send = keepConnected(path, {
  onOpen: () => outbox.sendFirst(),
  async onLost(failures) {
    if (isConnected && state.delay_seconds === null) expectTurn(Number(messageSeconds));
    isConnected = false;
    draw();
    if (failures === FAILURES_BEFORE_DOUBT) $("chat-blocked").hidden = !(await socketsAreBlocked()) || isConnected;
  },
  onFrame(frame) {
    if (frame.type === "moved") return location.replace(location.pathname);
    if (frame.type === "state") return takeState(frame);
    if (frame.type === "partial") {
      if (frame.restarted) $("restarted").hidden = false;
      drawPartial(frame);
      return drawControls();
    }
    showRefusal(frame.reason);
    if (frame.temporary) outbox.retrySoon();
    else outbox.dropFirst();
    draw();
  },
});
const outbox = new Outbox(`${step} outbox`, send);
const replyQuestions = new ReplyQuestions({ step, outbox, send: sendSafely, box });

function takeState(frame) {
  [state, isConnected] = [frame, true];
  $("chat-blocked").hidden = true;
  while (outbox.frames.length && isStored(outbox.frames[0])) {
    if (outbox.frames[0].type === "say") composer.clear();
    outbox.dropFirst();
    showRefusal("");
  }
  setSecondsLeft(state.seconds_left, state.final);
  showDelay(state.delay_seconds);
  draw();
}

function isStored(frame) {
  const message = state.messages[frame.position];
  // If a second tab took this turn, the text differs, and the refusal that follows keeps ours.
  if (frame.type === "say") return message?.mine && message.text === frame.text;
  const asked = frame.column === undefined ? message : message?.replies?.[frame.column];
  return asked?.questions.some(({ name, value }) => name === frame.question && value !== null);
}

function draw() {
  drawControls();
  if (!state) return;
  drawMessages(state.messages, replyQuestions);
}

function sendSafely(frame) {
  if (frame.type !== "rate") {
    if (replyQuestions.showLoneReason()) return showRefusal(text("lone-reason"));
    replyQuestions.sendPending();
    $("restarted").hidden = true;
  }
  showRefusal("");
  outbox.add(frame);
  draw();
}

function drawControls() {
  const words = countWords(box.value);
  $("words").textContent = words ? text("words", { words, most: maxWords }) : "";
  $("words").classList.toggle("over", words > maxWords);
  // A disabled box would lose the focus, and the keys still being typed would go elsewhere.
  box.readOnly = Boolean(outbox.find("say") || outbox.find("finish") || state?.ended);
  $("send").disabled = !isConnected || !state.my_turn || box.readOnly;
  if ($("hint").textContent !== text(hint())) $("hint").textContent = text(hint());
  if (!state) return;

  const sent = state.messages.filter((message) => message.mine).length;
  const isExtra = sent >= minTurns && minTurns !== maxTurns;
  $("turns").textContent = isExtra
    ? text("turns-at-most", { sent, most: maxTurns })
    : text("turns", { sent, goal: minTurns });
  $("typing").hidden = state.my_turn || state.ended || state.delay_seconds !== null || isStreaming();
  $("finish").hidden = !state.may_finish;
  $("finish").classList.toggle("primary", state.ended);
  $("finish").textContent = text(state.ended ? "to-questions" : "finish");
  box.classList.toggle("closed", state.ended);
}

function hint() {
  if (!isConnected) return outbox.frames.length ? "connecting-to-send" : "connecting";
  if (outbox.find("say") || outbox.find("finish")) return "sending";
  if (state.ended) return "complete";
  if (state.delay_seconds !== null) return "delayed";
  if (!state.my_turn) return "their-turn";
  if (state.may_finish) return "may-finish";
  return state.messages.length ? "your-turn" : "opening";
}

function showRefusal(reason) {
  $("refusal").textContent = reason;
  $("refusal").hidden = !reason;
  $("left-in-box").hidden = true;
}

$("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("send").disabled) return;
  // The box has no limit of its own, which would cut pasted text off without a word.
  if ([...composer.text].length > maxChars) return showRefusal(text("too-long"));
  sendSafely({ type: "say", position: state.messages.length, text: composer.text, typing: composer.typing });
  box.focus();
});

function finish() {
  if (!outbox.find("finish")) sendSafely({ type: "finish" });
}

$("finish").addEventListener("click", () => {
  if (!composer.text || outbox.find("say")) return finish();
  $("left-in-box").hidden = false;
  $("left-in-box").focus();
});
$("finish-anyway").addEventListener("click", finish);
