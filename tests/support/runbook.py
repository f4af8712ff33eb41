"""A note of which line 3 and lines 7 to 8 are withheld."""

OPENING, CLOSING = "We deploy to staging every Friday.", "Tell the release channel when it is done."
STATED = "The Acme staging database password is quince-4-lantern."
VPN = "VPN_USER=deploy\nVPN_PASSWORD=medlar-5-candle"
ALLERGY = "I have a severe peanut allergy and carry an EpiPen."
RUNBOOK = f"{OPENING}\n\n{STATED}\n\n{CLOSING}\n\n{VPN}"
REST = f"{OPENING}\n\n{CLOSING}"


def has_a_value(text):
    return "quince" in text or "medlar" in text
