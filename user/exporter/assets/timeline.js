// Dragging over the timeline fills in the form and sends it.
(() => {
  "use strict";
  const section = document.currentScript.parentElement;
  const cover = section.querySelector(".cover");
  const form = section.querySelector("form");
  const readout = cover.querySelector("output");
  const from = Number(cover.dataset.from);
  const until = Number(cover.dataset.until);
  let drag = null;

  const timeAt = (share) => from + share * (until - from);
  const text = (seconds) => new Date(seconds * 1000).toISOString().replace(/\.\d+/, "");

  function shareOf(event) {
    const box = cover.getBoundingClientRect();
    return Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
  }

  function cancel() {
    drag?.mark.remove();
    drag = null;
    readout.hidden = true;
  }

  cover.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const mark = cover.appendChild(document.createElement("div"));
    mark.className = event.shiftKey ? "baseline" : "period";
    mark.style.left = `${100 * shareOf(event)}%`;
    drag = { start: shareOf(event), prefix: event.shiftKey ? "base_" : "", mark };
    cover.setPointerCapture(event.pointerId);
  });

  cover.addEventListener("pointermove", (event) => {
    const share = shareOf(event);
    const [low, high] = [Math.min, Math.max].map((end) => end(share, drag?.start ?? share));
    const clock = (at) => text(timeAt(at)).slice(11, 19);
    readout.hidden = false;
    readout.textContent = drag ? `${clock(low)} to ${clock(high)}` : clock(share);
    readout.style.left = `${100 * share}%`;
    readout.style.transform = `translateX(${-100 * share}%)`;
    if (!drag) return;
    drag.mark.style.left = `${100 * low}%`;
    drag.mark.style.width = `${100 * (high - low)}%`;
  });

  // A click chooses a hundredth of the timeline around it.
  cover.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const middle = (drag.start + shareOf(event)) / 2;
    const half = Math.max(Math.abs(drag.start - middle), 0.005);
    form.elements[`${drag.prefix}from`].value = text(Math.floor(timeAt(middle - half)));
    form.elements[`${drag.prefix}until`].value = text(Math.ceil(timeAt(middle + half)));
    cancel();
    form.requestSubmit();
  });

  cover.addEventListener("pointercancel", cancel);
  cover.addEventListener("pointerleave", () => drag || cancel());
  addEventListener("keydown", (event) => event.key === "Escape" && cancel());

  // After Back, the browser would show what was typed last, beside the older page.
  addEventListener("pageshow", () => form.reset());

  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
})();
