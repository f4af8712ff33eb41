// Says so when the first agent calls, without a reload.
"use strict";

{
  const POLL_MILLISECONDS = 2000;
  const status = document.querySelector("#first-call[data-poll]");

  const ask = async () => {
    const reply = document.hidden ? null : await fetch(status.dataset.poll, { redirect: "manual" }).catch(() => null);
    if (reply?.status === 200) for (const each of status.children) each.hidden = !each.hidden;
    else setTimeout(ask, POLL_MILLISECONDS);
  };

  if (status) setTimeout(ask, POLL_MILLISECONDS);
}
