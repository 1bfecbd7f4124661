"""Which faults a run has, in which order, and on which servers."""

from dataclasses import dataclass

from recado.devstack.service import SERVICES
from tests.chaos.history import PROMOTE, RESTORE

SERVERS = ("postgres", "kafka")
TARGETS = (*SERVICES, *SERVERS)
TIMED = ("kill whatsapp-sender", "kill dispatcher", "kill postgres", "kill kafka")
KILL_BROKER = "kill a broker"
LIMIT_THE_RATE = "limit the Cloud API's rate"
# Each of these takes too long for the short run.
REPLICATED = (PROMOTE, KILL_BROKER, RESTORE)
# What the gateway does to the next sends of a few accounts: the simulator's fault and its options.
SPOILED_SENDS = {
    "hang": [("hang", {"sent": True}), ("hang", {})],
    "reset after accepting": [("reset", {"sent": True, "times": 3}), ("empty", {})],
    "answer 5xx": [("server_error", {"times": 4}), ("proxy", {"sent": True}), ("proxy", {})],
    "send late": [("slow", {"seconds": 5}), ("late", {"seconds": 5}), ("slow", {"seconds": 0.5})],
    "cut a call that goes on": [("cut", {"seconds": 2}), ("proxy_gives_up", {"seconds": 1.5})],
    "keep no row": [("database_error", {}), ("timed_out", {"sent": True})],
    "refuse by receipt": [("error_receipt", {})],
    LIMIT_THE_RATE: [
        ("cloud_error", {"code": code, "later": later})
        for code in (130429, 131056)
        for later in (False, True)
    ],
}
KINDS = (
    *(f"{verb} {name}" for verb in ("kill", "freeze") for name in TARGETS),
    *SPOILED_SENDS,
    "refuse the key",
    "take the gateway down",
    "lose or repeat webhooks",
    "close the gateway's port",
    "flap",
    "say open while sends fail",
)


@dataclass(frozen=True)
class Plan:
    seed: int
    messages: int
    faults: list[str]
    spacing: float
    standby_lag: float
    dump_age: float
    events_behind: float
    # How long a read of the history counts. One that takes longer lets no marketing leave.
    reply_read: float

    @property
    def standby(self):
        return PROMOTE in self.faults

    @property
    def three_brokers(self):
        return KILL_BROKER in self.faults


def draw_faults(rng, count, *, replicated):
    """Each kind once, and then any; a server's outage stops everything, so they are rarer."""
    extra = REPLICATED if replicated else ()
    rest = [name for name in KINDS if name not in TIMED]
    rng.shuffle(rest)
    kinds = (*KINDS, *extra)
    weights = [0.4 if name.endswith(SERVERS) or name in extra else 1 for name in kinds]
    return [*extra, *TIMED, *rest, *rng.choices(kinds, weights, k=count)][:count]
