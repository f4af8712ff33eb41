// Keeps the count in the menu, and the inbox itself, up to date.
"use strict";

const POLL_MILLISECONDS = 2000;

async function fetched(url) {
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(30000) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

// Reload the inbox. Items that are still there keep their elements, and so their ticks and the focus.
async function refresh(inbox) {
  const text = await (await fetched(inbox.dataset.source)).text();
  const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("inbox");
  const focused = document.activeElement;
  localize(fresh);
  for (const item of fresh.querySelectorAll("article[id]")) {
    const known = document.getElementById(item.id);
    if (known) item.replaceWith(known);
  }
  inbox.replaceWith(fresh);
  focused?.focus({ preventScroll: true });
}

async function poll(badge) {
  const inbox = document.getElementById("inbox");
  let failed = false;
  try {
    if (!document.hidden) {
      const state = await (await fetched(badge.dataset.state)).json();
      badge.textContent = state.count;
      if (inbox && inbox.dataset.version !== state.version) await refresh(inbox);
    }
  } catch {
    failed = true;
  }
  if (inbox) document.getElementById("offline").hidden = !failed;
  setTimeout(poll, POLL_MILLISECONDS * (inbox ? 1 : 10), badge);
}

const badge = document.getElementById("waiting");
if (badge) poll(badge);
