// A result is the reply to a post, since a message must not be in an address. This keeps what was typed with the page's
// place in the history, so that Back and a reload bring the form again and not a question about sending it twice.
"use strict";

{
  const form = document.querySelector(".rehearsal");
  const fields = [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
  const keep = () => history.replaceState(Object.fromEntries(fields.map((each) => [each.name, each.value])), "");

  if (history.state && !form.elements.message.defaultValue) {
    for (const each of fields) each.value = history.state[each.name] ?? each.value;
    form.querySelector("details").open = Boolean(form.elements.draft.value);
  }
  if (form.elements.message.value) keep();
  form.addEventListener("change", keep);
}
