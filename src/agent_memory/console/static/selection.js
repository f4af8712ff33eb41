// Counts what is selected in a list, and keeps it while the person looks at a memory or a question.
"use strict";

{
  const STORE = "agent-memory selection";
  const address = new URL(location.href);
  address.searchParams.delete("limit");
  const list = address.pathname + address.searchParams;

  // A question and a report answer a post to the list's address. A reload or Back is to ask for the list itself.
  const posted = document.querySelector("[data-posted]");
  if (posted) history.replaceState(null, "", location.href);
  if (posted?.dataset.posted === "done") sessionStorage.removeItem(STORE);

  const form = document.querySelector(".selectable:has(.toolbar)");
  if (form) {
    const all = form.querySelector("[name=all]");
    const boxes = [...form.querySelectorAll("[name=pick]")];
    const atItsRevision = (box) => `${box.value} ${form.elements[`shown.${box.value}`].value}`;

    const show = () => {
      const ticked = boxes.filter((box) => box.checked);
      all.checked = ticked.length === boxes.length;
      all.indeterminate = ticked.length > 0 && !all.checked;
      all.nextElementSibling.textContent = ticked.length ? `${ticked.length} selected` : "Select all";
      for (const button of form.querySelectorAll(".toolbar button")) button.disabled = !ticked.length;
      sessionStorage.setItem(STORE, JSON.stringify({ list, ticked: ticked.map(atItsRevision) }));
    };

    const kept = JSON.parse(sessionStorage.getItem(STORE));
    const wasTicked = new Set(kept?.list === list ? kept.ticked : []);
    for (const box of boxes) box.checked = wasTicked.has(atItsRevision(box));
    show();

    let last = null;
    form.addEventListener("click", ({ target, shiftKey }) => {
      const at = boxes.indexOf(target);
      if (at < 0 && target !== all) return;
      const from = shiftKey ? last ?? at : at;
      const range = target === all ? boxes : boxes.slice(Math.min(from, at), Math.max(from, at) + 1);
      for (const box of range) box.checked = target.checked;
      last = at < 0 ? null : at;
      show();
    });
  }
}
