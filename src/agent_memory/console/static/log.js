// The server draws the log in one time zone, UTC unless the address names another. This names the browser's.
"use strict";

{
  const address = new URL(location.href);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone && zone !== "UTC" && !address.searchParams.has("zone")) {
    address.searchParams.set("zone", zone);
    location.replace(address);
  }
}

// On a phone the filters would fill the first screen. They stay open if one of them was refused.
if (matchMedia("(width < 48rem)").matches && !document.querySelector(".notice.bad")) document.querySelector(".narrowing").open = false;
