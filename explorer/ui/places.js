// Keeps a reviewer's place as they move between pages. It runs before Streamlit does.
// - A page is one entry of the browser's history, however often its address changes, so Back leaves it.
//   Only a link that is followed adds one.
// - Another case is shown from the top.
// - The tab remembers the address at which each page was left, and the navigation returns to it.
// - A link to a decision opens in the running app, where a plain link would load it again.
(({ carried, pages, heading }) => {
  const STORE = "explorer-places";
  const pageOf = ({ pathname }) => pages.find((page) => pathname.endsWith(`/${page}`)) ?? "open";
  const part = (address, isCarried) => [...new URL(address).searchParams].filter(([name]) => carried.includes(name) === isCarried);

  // What is remembered belongs to one case.
  function places() {
    const held = JSON.parse(sessionStorage.getItem(STORE)), open = new URL(location).searchParams.get("case");
    return held?.case === open ? held : { case: open };
  }

  function remember() {
    const held = places();
    if (held.case) sessionStorage.setItem(STORE, JSON.stringify({ ...held, [pageOf(location)]: part(location, false) }));
  }

  const replace = history.replaceState.bind(history), push = history.pushState.bind(history);
  // Streamlit writes the next page's parameters before its path, and they must not land on the page that is left.
  let next = null;
  const move = (stay) => (state, title, address) => {
    const target = new URL(address ?? location, location), here = pageOf(location), stays = pageOf(target) === here;
    next = target.searchParams.get(heading) ?? next ?? here;
    if (stays && next !== here) return;
    next = null;
    target.searchParams.delete(heading);
    if (target.searchParams.get("case") !== new URL(location).searchParams.get("case")) {
      document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
    }
    (stay || stays ? replace : push)(state, title, target);
    remember();
  };
  history.pushState = move(false);
  history.replaceState = move(true);
  addEventListener("popstate", () => {
    next = null;
    remember();
  });
  remember();

  addEventListener("click", (event) => {
    const link = event.target.closest?.("a.dx-link, a[data-testid*=Nav]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const target = new URL(link.href);
    if (!link.matches(".dx-link")) {
      // The address has what is carried, even where a restarted server has forgotten it.
      target.search = new URLSearchParams([...part(location, true), ...(places()[pageOf(target)] ?? [])]);
    }
    event.preventDefault();
    event.stopPropagation();
    next = null;
    if (link.matches(".dx-link") && target.href !== location.href) push({}, "", target);
    else history.pushState({}, "", target);
    // Streamlit shows what the address says when it hears of a move in the history.
    dispatchEvent(new PopStateEvent("popstate"));
  }, true);
})
