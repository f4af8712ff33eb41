// Adds local times, a copy button and the live inbox. Every page also works without this script.
"use strict";

const POLL_MILLISECONDS = 2000;
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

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

localize(document);

const badge = document.getElementById("waiting");
if (badge) poll(badge);

const copy = document.querySelector("[data-copy]");
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(copy.previousElementSibling.value);
    copy.textContent = "Copied";
  });
}

// Replace this history entry, so that a reload neither repeats a notice nor creates a second token.
const address = new URL(location);
if (copy || address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
