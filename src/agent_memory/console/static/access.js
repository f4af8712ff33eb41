// A reload or Back then asks for the page again, and does not send its form a second time.
"use strict";

history.replaceState(null, "", location.href);
