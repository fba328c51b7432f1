// Tells a worker that a fault of ours keeps them waiting, and for how much longer at most.
import { text } from "./elements.js";

const notice = document.getElementById("delay");
const left = document.getElementById("delay-left");
let end = null;

export function showDelay(seconds) {
  end = seconds === null ? null : performance.now() + 1000 * seconds;
  draw();
}

function draw() {
  if (end !== null) {
    const minutes = Math.ceil((end - performance.now()) / 60_000);
    const sentence = text(minutes > 1 ? "delay-minutes" : "delay-minute", { minutes });
    if (left.textContent !== sentence) left.textContent = sentence;
  }
  notice.hidden = end === null;
}

setInterval(draw, 1000);
