"""What a store must do. These checks save inspections of assets whose names start with ASSET."""

from shm_core.history import readings_of
from shm_core.io.atomic import plain
from shm_core.testing import specimens
from shm_core.testing.trials import Trial, Untried, expect

ASSET = "shm-conformance-check"


def gives_ids(trial: Trial) -> None:
    """each inspection gets an id of its own, and is left unchanged"""
    results = [specimens.result(ASSET, 1), specimens.result(ASSET, 2), specimens.result(f"{ASSET}-other", 3)]
    before = plain(results[0])
    identifiers = [trial.plugin.save(result) for result in results]
    expect(all(identifiers) and len(set(identifiers)) == len(results), f"three inspections got {identifiers}")
    expect(plain(results[0]) == before, "it changed the result that it was given")


def takes_any_name(trial: Trial) -> None:
    """an asset's name may hold any text"""
    result = specimens.result(f'{ASSET} 7/B: "Träger" <b> %s \'; --', 4)
    identifier = trial.plugin.save(result)
    if hasattr(trial.plugin, "open"):
        expect(trial.plugin.open(identifier).asset == result.asset, "the name came back changed")


def remembers(trial: Trial) -> None:
    """it gives back what it saved, and recalls a part's last inspection"""
    if not hasattr(trial.plugin, "recall"):
        raise Untried("it has no `recall`, so `shm run` will not follow defects with it")
    earlier = specimens.result(f"{ASSET}-recalled", 5)
    later = specimens.result(f"{ASSET}-recalled", 6)
    reopened = trial.plugin.open(trial.plugin.save(earlier))
    expect(plain(reopened.diagnosis) == plain(earlier.diagnosis), "the diagnosis came back changed")
    previous = trial.plugin.recall(later.asset, readings_of(later), later.occasion, True).previous
    expect(previous and previous.occasion == earlier.occasion, "the earlier inspection was not recalled")
    own = trial.plugin.recall(earlier.asset, readings_of(earlier), earlier.occasion, True).previous
    expect(own is None, "an inspection was recalled as its own past")


CHECKS = (gives_ids, takes_any_name, remembers)
