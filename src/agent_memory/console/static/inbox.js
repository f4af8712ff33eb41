// Keeps the count in the menu up to date, and tells an open inbox what has changed. Nothing moves until the reader asks.
"use strict";

(() => {
  const POLL_MILLISECONDS = 2000;
  const badge = document.getElementById("waiting");
  const inbox = document.getElementById("inbox");
  const news = document.getElementById("news");
  const cardsIn = (root) => [...root.querySelectorAll("[data-version]")];
  const sectionOf = (id) => id.split("-")[0];
  let timesShown = 0;

  async function fetched(url) {
    const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(30000) });
    if (!response.ok) throw new Error(response.statusText);
    return response;
  }

  // Cover the buttons of a card that is out of date, or with no reason uncover them.
  function cover(card, reason) {
    const note = card.querySelector(".lapsed");
    if (note.textContent === reason) return;
    note.textContent = reason;
    note.hidden = !reason;
    for (const control of card.querySelectorAll("button, input")) control.disabled = Boolean(reason);
    for (const beneath of note.parentElement.children) beneath.inert = Boolean(reason) && beneath !== note;
  }

  function compare({ versions, cutShort }) {
    const cards = cardsIn(inbox);
    const counts = { new: Object.keys(versions).filter((id) => !document.getElementById(id)).length, changed: 0, gone: 0 };
    cards.forEach((card, at) => {
      if (card.id in versions) {
        const hasChanged = versions[card.id] !== card.dataset.version;
        counts.changed += hasChanged;
        return cover(card, hasChanged ? "This has changed. The button at the top shows it." : "");
      }
      // Newer cards push the last ones out of a full section, and those may still wait.
      const section = sectionOf(card.id);
      const isFollowed = cards.slice(at + 1).some(({ id }) => sectionOf(id) === section && id in versions);
      if (cutShort.includes(section) && !isFollowed && !card.querySelector(".lapsed").textContent) return;
      counts.gone += 1;
      cover(card, "This no longer waits for you.");
    });
    const label = Object.entries(counts).filter(([, count]) => count).map(([word, count]) => `${count} ${word}`).join(", ");
    if (news.textContent !== label) news.textContent = label;
    news.hidden = !label;
  }

  // Load the inbox as it is now. Cards that are unchanged keep their elements, and so their ticks.
  async function showNews() {
    const text = await (await fetched(inbox.dataset.source)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    const fresh = page.getElementById("inbox");
    const arrived = [];
    localize(fresh);
    for (const card of cardsIn(fresh)) {
      const known = document.getElementById(card.id);
      if (known?.dataset.version === card.dataset.version) {
        cover(known, "");
        known.classList.remove("arrived");
        card.replaceWith(known);
        continue;
      }
      card.classList.add("arrived");
      // Nobody has read it yet, so it joins no decision that was half made.
      if (card.matches("li")) card.querySelector("[type=checkbox]").checked = false;
      arrived.push(card);
    }
    inbox.replaceChildren(...fresh.childNodes);
    document.getElementById("sections").replaceWith(page.getElementById("sections"));
    timesShown += 1;
    news.hidden = true;
    (arrived[0] ?? inbox).focus({ preventScroll: true });
    arrived[0]?.scrollIntoView({ block: "nearest" });
  }

  function setOffline(isOffline) {
    if (inbox) document.getElementById("offline").hidden = !isOffline;
  }

  async function poll() {
    const started = performance.now();
    const shownBefore = timesShown;
    try {
      if (!document.hidden) {
        const state = await (await fetched(badge.dataset.state + (inbox ? "?cards=true" : ""))).json();
        badge.textContent = state.count;
        if (inbox && shownBefore === timesShown) compare(state);
        setOffline(false);
      }
    } catch {
      setOffline(true);
    }
    // Each escalation takes a search, so a full inbox is polled less often.
    const rest = Math.min(5 * (performance.now() - started), 30000);
    setTimeout(poll, Math.max(rest, POLL_MILLISECONDS * (inbox ? 1 : 10)));
  }

  // The withheld memories come ticked. After Back or a reload, only those stay so that were left ticked at that version.
  function keepTicks() {
    const boxes = () => [...inbox.querySelectorAll(".heirs [type=checkbox]")];
    const atItsVersion = (box) => `${box.value} ${box.closest("li").dataset.version}`;
    const keep = () => history.replaceState({ ticked: boxes().filter((box) => box.checked).map(atItsVersion) }, "");
    if (history.state?.ticked) for (const box of boxes()) box.checked = history.state.ticked.includes(atItsVersion(box));
    if (boxes().length) keep();
    inbox.addEventListener("change", keep);
  }

  if (inbox) keepTicks();
  news?.addEventListener("click", () => showNews().catch(() => setOffline(true)));
  if (badge) poll();
})();
