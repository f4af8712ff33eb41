import time
from statistics import median

from tests.support.faults import sized


def test_memory_stays_flat_under_mixed_load(site):
    """The last fifth of the run is held against the second, by when the store and the caches have filled."""
    seconds, samples = sized(1.5, 600), []
    site.start()
    with site.traffic(4, everything=True):
        site.await_writes(20)
        began = time.monotonic()
        for number in range(1, 101):
            site.until(lambda number=number: time.monotonic() - began > seconds * number / 100)
            samples.append((site.memory(), site.descriptors()))
    site.verify()

    memory, descriptors = (
        [median(each[at : at + 20]) for at in range(0, 100, 20)] for each in zip(*samples, strict=True)
    )
    print(f"{site.statuses.total()} requests in {seconds} s, {site.acknowledged} of them writes")
    print(f"by fifths: MiB {memory}, descriptors {descriptors}")
    assert memory[-1] <= memory[1] * sized(1.25, 1.05)
    assert descriptors[-1] <= descriptors[1] + 16
