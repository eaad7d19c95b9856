// Keeps a tab from acting twice, and from being stranded. It runs before Streamlit does.
(() => {
  const BUTTON = "[data-testid=stButton] button, [data-testid=stFormSubmitButton] button";
  const DOUBLE_CLICK = { milliseconds: 500, pixels: 6 };
  const stateOf = (name) => document.querySelector(`[data-test-${name}-state]`)?.getAttribute(`data-test-${name}-state`);
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  // A button acts once: the second half of a double click goes nowhere, whatever has moved under the pointer,
  // and so does a further click on a button whose first has not been answered.
  let last = null;
  const isSecondHalf = ({ clientX, clientY, timeStamp }) =>
    last && timeStamp - last.time < DOUBLE_CLICK.milliseconds && Math.hypot(clientX - last.x, clientY - last.y) < DOUBLE_CLICK.pixels;
  addEventListener("click", (event) => {
    const button = event.target.closest?.(BUTTON);
    if ((event.detail > 1 && isSecondHalf(event)) || (button && button === last?.waiting)) return swallow(event);
    if (button) last = { waiting: button, x: event.clientX, y: event.clientY, time: event.timeStamp };
  }, true);
  for (const name of ["pointerdown", "pointerup"]) {
    addEventListener(name, (event) => event.target.closest?.(".dx-stage") && isSecondHalf(event) && swallow(event), true);
  }
  new MutationObserver(() => {
    if (last && stateOf("script") === "notRunning") last.waiting = null;
  }).observe(document.documentElement, { subtree: true, attributeFilter: ["data-test-script-state"] });

  // A restart ends every sign-in. Streamlit would only say "401", where the address itself offers the form.
  setInterval(async () => {
    if (stateOf("connection") === "CONNECTED") return;
    if (last) last.waiting = null;
    const answer = await fetch(location.href, { cache: "no-store" }).catch(() => null);
    if (answer?.status === 401) location.reload();
  }, 2000);
})();
