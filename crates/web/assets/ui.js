// Keeps a page current, and adds what needs a browser: favorites, the theme and keys.
// The server renders everything. This script fetches the same address again and changes only what differs.
"use strict";
(() => {
  const $ = (selector) => document.querySelector(selector);
  const $$ = (selector) => [...document.querySelectorAll(selector)];
  // The server says something every ten seconds, so this many milliseconds mean that the network has gone.
  const SILENCE = 35000;
  const live = { headers: { "x-live": "1" } };

  // A browser may refuse storage, and the pages work without it.
  const read = (key) => {
    try { return JSON.parse(localStorage.getItem(key)); } catch { return null; }
  };
  const write = (key, value) => {
    try { localStorage.setItem(key, JSON.stringify(value)); } catch { tell("This browser does not let the page store anything.", true); }
  };
  const root = document.documentElement;
  if (["light", "dark"].includes(read("theme"))) root.dataset.theme = read("theme");

  const favorites = () => (Array.isArray(read("favorites")) ? read("favorites").filter(Boolean) : []);
  const idOf = ({ kind, namespace, name }) => `${kind}/${namespace}/${name}`;
  function markFavorites() {
    const ids = new Set(favorites().map(idOf));
    for (const star of $$("[data-favorite]")) star.setAttribute("aria-pressed", ids.has(star.dataset.favorite));
  }
  function toggleFavorite(id) {
    const [kind, namespace, name] = id.split("/");
    const others = favorites().filter((one) => idOf(one) !== id);
    write("favorites", others.length < favorites().length ? others : [...others, { kind, namespace, name }]);
    markFavorites();
    if ($("#favorites")) refresh();
  }

  let toastTimer;
  function tell(message, isError) {
    Object.assign($("#toast"), { textContent: (isError ? "✕ " : "✓ ") + message, hidden: false, className: isError ? "failed" : "" });
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => ($("#toast").hidden = true), isError ? 12000 : 4000);
  }

  // Nodes are kept wherever they can be, and with them the focus, the scroll position and typed text.
  function morph(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old === document.activeElement && old.matches("input, select")) return;
    const isOwn = (name) => name === "open" || name === "aria-pressed";
    for (const { name } of [...old.attributes]) if (!isOwn(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (!isOwn(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
    const idOfNode = (node) => node.getAttribute?.("id") ?? "";
    const wanted = new Set([...fresh.children].map(idOfNode));
    for (const child of [...old.children]) if (idOfNode(child) && !wanted.has(idOfNode(child))) child.remove();
    const named = new Map([...old.children].filter(idOfNode).map((child) => [idOfNode(child), child]));
    let next = old.firstChild;
    for (const child of [...fresh.childNodes]) {
      const isAlike = (node) => node && !idOfNode(node) && node.nodeName === child.nodeName;
      const match = idOfNode(child) ? named.get(idOfNode(child)) : isAlike(next) && next;
      if (!match || match.nodeName !== child.nodeName) {
        old.insertBefore(child, next);
        continue;
      }
      if (match === next) next = next.nextSibling;
      else old.insertBefore(match, next);
      morph(match, child);
    }
    while (next) next = [next.nextSibling, next.remove()][0];
  }

  function showConnection(isLive) {
    $("#offline").hidden = isLive;
    Object.assign($("#live"), { hidden: false, className: `state ${isLive ? "ready" : "blocked"}` });
    [$("#live i").textContent, $("#live span").textContent] = isLive ? ["●", "Live"] : ["!", "Offline"];
  }

  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  let isFetching = false, isOutdated = false;
  async function refresh() {
    isOutdated = true;
    if (isFetching) return;
    isFetching = true;
    while (isOutdated) {
      isOutdated = false;
      const began = Date.now(), address = new URL(location.href);
      if ($("#favorites")) address.searchParams.set("of", favorites().map(idOf).join());
      try {
        const reply = await fetch(address, { ...live, signal: AbortSignal.timeout(SILENCE) });
        if (reply.status === 401) return location.reload();
        const page = parse(await reply.text());
        // Anything else is a proxy's page about an outage.
        if (!page.querySelector("#main")) throw new Error("not our page");
        const focused = document.activeElement, log = $("#log");
        const follows = !log || log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
        morph($("#main"), page.querySelector("#main"));
        if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
        if (follows) $("#log")?.scrollTo(0, $("#log").scrollHeight);
        document.title = page.title;
        markFavorites();
        showConnection(true);
        const follow = page.body.dataset.stream;
        if (follow && follow !== document.body.dataset.stream) (document.body.dataset.stream = follow), connect();
      } catch {
        showConnection(false);
      }
      // A slow server is asked less often.
      await new Promise((done) => setTimeout(done, Math.max(150, Date.now() - began)));
    }
    isFetching = false;
  }

  // A browser allows few connections to a host, so a hidden tab gives its stream up.
  let stream, retryTimer;
  function connect() {
    stream?.close();
    clearTimeout(retryTimer);
    if (document.hidden || !document.body.dataset.stream) return;
    let hasOpened = false;
    stream = new EventSource(document.body.dataset.stream);
    const awaitWord = () => {
      clearTimeout(retryTimer);
      retryTimer = setTimeout(() => (showConnection(false), connect()), SILENCE);
    };
    awaitWord();
    stream.onmessage = () => ((hasOpened = true), awaitWord(), refresh());
    stream.onerror = () => {
      stream.close();
      clearTimeout(retryTimer);
      if (!hasOpened) refresh();
      retryTimer = setTimeout(connect, hasOpened ? 100 : 2000);
    };
  }

  async function act(form) {
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
    try {
      const reply = await fetch(form.getAttribute("action"), { ...live, method: "POST", body: new URLSearchParams(new FormData(form)) });
      const text = await reply.text();
      tell(reply.ok ? text : (parse(text).querySelector("#advice")?.textContent ?? `The server answered ${reply.status}.`), !reply.ok);
    } catch {
      tell("The server cannot be reached. Look at the object before you try again.", true);
    }
    refresh();
  }

  function filter() {
    const query = new URLSearchParams([...new FormData($("#filters"))].filter(([, value]) => value));
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
    refresh();
  }

  function openTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (target?.matches("details")) (target.open = true), target.scrollIntoView();
  }

  addEventListener("click", ({ target }) => {
    if (target.dataset?.favorite) toggleFavorite(target.dataset.favorite);
    if (target.matches(".copy")) {
      getSelection().selectAllChildren(target.previousSibling);
      navigator.clipboard?.writeText(target.previousSibling.textContent).then(() => tell("Copied"), () => {});
    }
    if (target.matches("#theme")) {
      const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      write("theme", (root.dataset.theme = isDark ? "light" : "dark"));
    }
  });
  addEventListener("submit", (event) => {
    if (!event.target.matches(".action, #filters")) return;
    event.preventDefault();
    event.target.matches(".action") ? act(event.target) : filter();
  });
  addEventListener("input", ({ target }) => target.closest("#filters") && filter());
  let lastKey;
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.activeElement.blur();
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (lastKey === "g") $$("nav [data-key]").find((link) => link.dataset.key === event.key)?.click();
    else if (event.key === "/") event.preventDefault(), ($("#name") ?? $("#find"))?.focus();
    else if (event.key === "j" || event.key === "k") {
      const links = $$("main .finding h3 a, main td.name a");
      links[Math.max(0, links.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1))]?.focus();
    }
    lastKey = event.key;
  });
  addEventListener("hashchange", openTarget);
  addEventListener("storage", markFavorites);
  addEventListener("pagehide", () => (stream?.close(), clearTimeout(retryTimer)));
  addEventListener("pageshow", connect);
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("DOMContentLoaded", () => {
    markFavorites();
    openTarget();
    $("#log")?.scrollTo(0, $("#log").scrollHeight);
    // The server does not know the favorites yet, so its page says that there are none.
    if ($("#favorites") && favorites().length) $("#main").setAttribute("aria-busy", "true"), refresh();
    // A narrow screen shows a part of the graph, and that should be the page's own object.
    const subject = $(".node.subject")?.getBoundingClientRect();
    if (subject) $(".graph").scrollLeft = subject.left + subject.width / 2 - innerWidth / 2;
    // No watch tells of a new line in a log.
    setInterval(() => !document.hidden && $("[data-poll]") && refresh(), 1000);
  });
})();
