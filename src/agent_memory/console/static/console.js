// Adds local times, copy buttons and a guard against double clicks. Every page also works without this script.
"use strict";

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

localize(document);

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.previousElementSibling;
  await navigator.clipboard.writeText(source.value ?? source.textContent);
  button.textContent = "Copied";
});
for (const button of document.querySelectorAll("[data-copy]")) button.hidden = !navigator.clipboard;

// The second click of a double click may land on the next page, on a button that the person has not yet seen.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button:not([type=button]), .button")) event.preventDefault();
}, { capture: true });

// The guard lapses, since the person may stop the request. The server knows a later repeat by the form's nonce.
const GUARD_MILLISECONDS = 3000;
let sent = null;

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  const fields = new URLSearchParams(new FormData(event.target, event.submitter));
  const post = [event.target.getAttribute("action"), event.submitter?.getAttribute("formaction"), fields].join(" ");
  if (sent?.post === post && event.timeStamp - sent.at < GUARD_MILLISECONDS) event.preventDefault();
  else sent = { post, at: event.timeStamp };
});
addEventListener("pageshow", () => { sent = null; });
