// Keeps the reviewer's name and an unsaved note in the browser, so that a reload loses neither.
export default function ({ data }) {
  if (data.cookie) {
    const name = encodeURIComponent(data.name);
    document.cookie = `${data.cookie}=${name}; Path=/; SameSite=Lax; Max-Age=${name ? 31536000 : 0}`;
    return;
  }
  const selector = `.st-key-${data.key} textarea`;
  if (data.saved) sessionStorage.removeItem(data.key);
  const keep = ({ target }) => target.matches?.(selector) && sessionStorage.setItem(data.key, target.value);
  document.addEventListener("input", keep);

  // The box may be drawn after this has run.
  const restore = () => {
    const box = document.querySelector(selector);
    if (!box) return;
    watcher.disconnect();
    const draft = sessionStorage.getItem(data.key);
    if (draft && !box.value) {
      // React hears only of a value that is set through the prototype.
      Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(box, draft);
      box.dispatchEvent(new Event("input", { bubbles: true }));
    }
  };
  const watcher = new MutationObserver(restore);
  watcher.observe(document.body, { childList: true, subtree: true });
  restore();
  return () => {
    watcher.disconnect();
    document.removeEventListener("input", keep);
  };
}
