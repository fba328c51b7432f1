// Ties a slider to the box that holds its number, and puts each label under its value.
const THUMB_PX = 16;
const GAP_PX = 8;
const TAP_PX = 8; // A finger that moves no further has tapped.

export function setUpSlider(slider) {
  const [range, number] = slider.querySelectorAll("input");
  const showNumber = () => {
    range.classList.toggle("untouched", number.value === "");
    range.value = number.value; // Without a number, the thumb rests in the middle.
  };
  const takeRange = () => {
    number.value = range.value;
    number.dispatchEvent(new Event("input", { bubbles: true }));
  };
  // The browser moves the thumb as soon as a finger lands, even if that finger goes on to scroll.
  let touch = null;
  const onTouch = (name, listener) => range.addEventListener(name, listener, { passive: true });
  onTouch("touchmove", ({ changedTouches: [now] }) => {
    if (!touch) return;
    const [across, down] = ["clientX", "clientY"].map((axis) => Math.abs(now[axis] - touch.start[axis]));
    if (touch.gesture === "tap" && Math.max(across, down) > TAP_PX) touch.gesture = across > down ? "drag" : "scroll";
    if (touch.gesture === "scroll") showNumber();
  });
  for (const name of ["touchend", "touchcancel"]) {
    onTouch(name, () => {
      if (name === "touchend" && touch?.gesture !== "scroll") takeRange();
      touch = null;
      showNumber();
    });
  }
  range.addEventListener("pointerdown", ({ pointerType, clientX, clientY }) => {
    touch = pointerType === "touch" ? { start: { clientX, clientY }, gesture: "tap" } : null;
  });
  // Choosing the middle moves nothing, so it fires no input event.
  for (const name of ["input", "click"]) {
    range.addEventListener(name, () => (!touch || touch.gesture === "drag") && takeRange());
  }
  range.addEventListener("keydown", ({ key }) => key === " " && takeRange());
  number.addEventListener("input", showNumber);
  number.addEventListener("wheel", () => number.blur()); // The wheel would count it up or down.
  showNumber();
  new ResizeObserver(() => placeLabels(range, slider.querySelector(".slider-labels"))).observe(range);
}

// A label that would touch the one before it goes into the first row below that has room.
function placeLabels(range, labels) {
  const width = range.offsetWidth;
  const rowEnds = [];
  labels.classList.add("placed");
  for (const label of labels.children) {
    label.style.marginInlineStart = "0";
    const share = (label.dataset.value - range.min) / (range.max - range.min);
    const centre = THUMB_PX / 2 + share * (width - THUMB_PX);
    const own = label.offsetWidth;
    const start = Math.max(Math.min(centre - own / 2, width - own), 0);
    let row = rowEnds.findIndex((end) => end + GAP_PX <= start);
    if (row < 0) row = rowEnds.length;
    rowEnds[row] = start + own;
    Object.assign(label.style, { marginInlineStart: `${start}px`, gridRow: row + 1 });
    // Near an end the label is pushed inwards, but its number stays under its value.
    const figure = label.firstElementChild;
    figure.style.marginInlineStart = `${centre - start - figure.offsetWidth / 2}px`;
  }
}
