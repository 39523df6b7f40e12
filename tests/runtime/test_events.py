"""Events reach every checker that listens to them."""

from lanelint.runtime.events import Broadcast, Listener


class Trips(Listener):
    def __init__(self, watched):
        self.watched, self.seen = watched, []

    def trip(self, loop, count):
        self.seen.append((loop, count))


def test_each_listener_hears_the_events_that_it_overrides():
    first, second = Trips({"a"}), Trips({"b"})
    events = Broadcast([first, Listener(), second])
    events.trip("loop", 3)
    events.run_out("loop")
    assert first.seen == second.seen == [("loop", 3)]
    assert events.watched == {"a", "b"}
