// Keeps the reviewer's name and an unsaved note in the browser, so that a reload loses neither.
export default function ({ data }) {
  if (data.cookie) {
    const name = encodeURIComponent(data.name);
    document.cookie = `${data.cookie}=${name}; Path=/; SameSite=Lax; Max-Age=${name ? 31536000 : 0}`;
    return;
  }
  if (data.own) {
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith(data.prefix) && !key.startsWith(data.own)) sessionStorage.removeItem(key);
    }
    return;
  }
  const selector = `.st-key-${data.box} textarea`;
  const spent = (window.explorerDraftsSpent ??= new Set());
  if (data.saved && !spent.has(data.saved)) sessionStorage.removeItem(data.key);
  spent.add(data.saved);
  const keep = ({ target }) => target.matches?.(selector) && sessionStorage.setItem(data.key, target.value);
  const listening = new AbortController(), { signal } = listening;
  document.addEventListener("input", keep, { signal });

  // The box may be drawn after this has run, and forgets what it is given while it starts.
  // So the draft is offered until the reviewer touches the form.
  const restore = () => {
    const box = document.querySelector(selector), draft = sessionStorage.getItem(data.key);
    if (!box || box.value || !draft) return;
    // React hears only of a value that is set through the prototype.
    Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(box, draft);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const offering = sessionStorage.getItem(data.key) ? setInterval(restore, 100) : undefined;
  const touched = ({ target }) => target.closest?.("[data-testid=stForm]")?.querySelector(selector) && clearInterval(offering);
  for (const name of ["click", "keydown"]) document.addEventListener(name, touched, { signal, capture: true });
  return () => {
    clearInterval(offering);
    listening.abort();
  };
}
