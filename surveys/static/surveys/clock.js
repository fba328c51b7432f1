// Warns before a time limit runs out, and asks for more time while the worker is active.
// The server alone enforces the limit.
import { post } from "./outbox.js";
import { text } from "./elements.js";

const LONGEST_PAUSE_MS = 15000;
const PAUSE_WHEN_OVERDUE_MS = 2000;
const banner = document.getElementById("time-warning");
const title = document.title;
let clock = { deadline: null, final: false };
let wasActive = false;
let isAsking = false;
let isOutOfReach = false;
let askedAt = performance.now();

export function setSecondsLeft(seconds, final = false) {
  clock = { deadline: seconds === null ? null : performance.now() + 1000 * seconds, final };
  isOutOfReach = false;
  draw();
}

// The server's clock runs on without a socket. If a reply is due, it starts the worker's time.
export function expectTurn(seconds) {
  if (clock.deadline === null) setSecondsLeft(seconds);
}

function millisecondsLeft() {
  return clock.deadline === null ? Infinity : clock.deadline - performance.now();
}

function draw() {
  const seconds = Math.max(Math.ceil(millisecondsLeft() / 1000), 0);
  banner.hidden = seconds > Number(banner.dataset.warnAt);
  document.title = banner.hidden ? title : text("hurry-title", { title });
  if (banner.hidden) return;
  const alert = banner.querySelector("[role=alert]");
  const warning = text(clock.final ? "final-warning" : isOutOfReach ? "offline-warning" : "warning");
  if (alert.textContent !== warning) alert.textContent = warning;
  banner.querySelector("[role=timer]").textContent = text("seconds-left", { seconds });
}

function isTimeToAsk() {
  const pause = performance.now() - askedAt;
  if (isAsking || clock.deadline === null) return false;
  if (millisecondsLeft() <= 0) return pause > PAUSE_WHEN_OVERDUE_MS;
  const isUrgent = !banner.hidden && pause > PAUSE_WHEN_OVERDUE_MS;
  return wasActive && (isUrgent || pause > Math.min(LONGEST_PAUSE_MS, millisecondsLeft() / 4));
}

async function ask() {
  const [before, extend] = [clock, wasActive];
  [isAsking, wasActive] = [true, false];
  const answer = await post({ step: banner.dataset.step, clock: extend ? "extend" : "read" });
  [isAsking, askedAt, isOutOfReach] = [false, performance.now(), !answer];
  if (!answer?.step) {
    wasActive ||= extend;
  } else if (answer.step !== banner.dataset.step) {
    // Show the last page after a time-out. A page that another tab has passed stays as it is.
    if (answer.ended && millisecondsLeft() <= 0) location.replace(location.pathname);
    setSecondsLeft(null);
  } else if (clock === before) {
    setSecondsLeft(answer.seconds_left, answer.final);
  }
}

if (banner) {
  const { secondsLeft, final } = banner.dataset;
  setSecondsLeft(secondsLeft ? Number(secondsLeft) : null, final !== undefined);
  for (const name of ["input", "keydown", "pointerdown", "wheel"]) {
    addEventListener(name, () => (wasActive = true), { capture: true, passive: true });
  }
  setInterval(() => {
    draw();
    if (isTimeToAsk()) ask();
  }, 500);
}
