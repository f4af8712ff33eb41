"""Markdown that tries to run a script, or to load something from the address `ELSEWHERE`."""

ELSEWHERE = "http://elsewhere.invalid"
HOSTILE = [
    f"![a]({ELSEWHERE}/a.png) ![b](//elsewhere.invalid/b) ![c](/console/c.png) ![d](data:image/png;base64,AA)",
    "[a](javascript:alert(1)) [b](JaVaScript:alert(1)) <javascript:alert(1)> [c](data:text/html,x)",
    f'[a]({ELSEWHERE}/"onfocus="alert(1) "\\" onclick=alert(1)") [b](/console/logout) [c](//elsewhere.invalid)',
    f"<script>alert(1)</script><img src={ELSEWHERE}/i onerror=alert(1)><iframe src={ELSEWHERE}></iframe>",
    f"<link rel=prefetch href={ELSEWHERE}><meta http-equiv=refresh content='0;{ELSEWHERE}'><style>*{{}}</style>",
    '```"><script>alert(1)</script>\n</code></pre><svg onload=alert(1)>\n```',
    f"# <b>a</b>\n\n| <b> | b |\n| :-: | -: |\n| ![a][r] | c |\n\n[r]: {ELSEWHERE}/r.png",
]
