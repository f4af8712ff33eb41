// Keeps what is typed in a form through Back and a reload, until the tab is closed or the person logs out.
// The answer to a post cannot be fetched again, so it takes the address that gives a form with the same hidden state.
"use strict";

{
  const PREFIX = "agent-memory draft ";
  const form = document.querySelector("form[data-address]");
  if (form) {
    const fields = [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
    // The id belongs to this entry of the history, so no other visit to the form gets the text.
    const draft = history.state?.draft ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
    history.replaceState({ draft }, "", form.dataset.address);

    // A tick is kept with its value, which names what it was for.
    const isATick = (field) => field.type === "checkbox";
    const textOf = (field) => (isATick(field) && !field.checked ? "" : field.value);
    const keep = () => sessionStorage.setItem(PREFIX + draft, JSON.stringify(Object.fromEntries(fields.map((each) => [each.name, textOf(each)]))));

    const kept = JSON.parse(sessionStorage.getItem(PREFIX + draft)) ?? {};
    for (const field of fields.filter((each) => each.name in kept)) {
      if (isATick(field)) field.checked = kept[field.name] === field.value;
      else field.value = kept[field.name];
      if (field.value) field.closest("details")?.setAttribute("open", "");
    }
    form.addEventListener("input", keep);
    addEventListener("pagehide", keep);
    document.querySelector(".me form")?.addEventListener("submit", () => removeEventListener("pagehide", keep));
  }

  document.querySelector(".me form")?.addEventListener("submit", () => {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  });
}
