"""Where in a log a period's entries are.

A clock can be set back, so its ends are not simply the period's earliest and latest entries.
"""

from datetime import datetime

from django.db.models import F, Max, Min, Q
from django.db.models.functions import Coalesce

from approvals.proposals.catalogue.models import STRETCH, Catalogue, Stretch
from ledger.models import Log


def around(log: Log, since: datetime | None, until: datetime | None) -> range:
    """It holds them all, and may hold others."""
    if not (since or until):
        return range(log.size)
    through = Catalogue.objects.filter(pk=log.id).values_list("through", flat=True).first() or 0
    stretches = list(Stretch.objects.filter(catalogue=log.id).order_by("number"))
    index, start, stop = F("index") + 0, 0, log.size  # The sum keeps the planner to the index of times.
    if since:
        first = next((each for each in stretches if each.latest >= since), None)
        start = min(first.number * STRETCH, through) if first else through
    if until:
        # Nothing that is catalogued after this stretch is early enough.
        last = next((each for each in reversed(stretches) if each.earliest < until), None)
        period = log.entries.filter(Q(time__gte=last.earliest) if last else Q(), time__lt=until)
        high = period.aggregate(high=Max(index))["high"]
        rest = log.entries.filter(index__gte=through)  # And here it is kept from that index.
        latest = rest.aggregate(earliest=Min(Coalesce("time", "time")))["earliest"]
        if not (last and latest and latest < last.earliest):
            stop = min(stop, 0 if high is None else high + 1)
    return range(start, stop)
